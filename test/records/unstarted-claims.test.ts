import { setTimeout as sleep } from "node:timers/promises";
import { Deduplicated, type IdempotencyKey, JdbcTransaction, StoreUnavailableError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { Ledger, write } from "../transactions/ledger.js";
import { Calls } from "./calls.js";

let onAcquired = () => {};

const ledger = new Ledger(test, () => ({
  deduplication: { default: { lease: "PT1S", waitTimeout: "PT0S" } },
  listeners: [({ type }) => type === "acquired" && onAcquired()],
}));

class UnstartedTransactions {
  @JdbcTransaction()
  @Deduplicated()
  async pay(key: IdempotencyKey): Promise<string> {
    return await write(key);
  }
}

const OUTAGES = {
  brief: () => sleep(100),
  "longer than the lease": () =>
    eventually(async () => {
      const text = "select from onceward.records where expires_at < now() - interval '1 s'";
      return (await ledger.outside.query(text)).rowCount;
    }),
};

/** With no retry to prompt it. */
const untilTakenBack = () => eventually(async () => (await ledger.records()).length === 0);

async function loseClaimReply(): Promise<void> {
  await ledger.proxy.loseReplyTo(/claim/);
  ledger.proxy.refuse();
}

test.after.each(() => {
  onAcquired = () => {};
  ledger.proxy.restore();
});

for (const [length, outage] of Object.entries(OUTAGES)) {
  test(`a claim that committed unheard is taken back after an outage that is ${length}`, async () => {
    const calls = new Calls();
    await Promise.all([loseClaimReply(), rejection(calls.deduplicated("key"), StoreUnavailableError)]);
    await outage();
    ledger.proxy.restore();
    await untilTakenBack();
    assert.equal([calls.runs, await calls.deduplicated("key"), calls.runs], [0, "result", 1]);
  });

  test(`a claim whose transaction could not begin is taken back after an outage that is ${length}`, async () => {
    onAcquired = () => ledger.proxy.refuse();
    const refused = rejection(new UnstartedTransactions().pay("key"), StoreUnavailableError);
    await eventually(async () => (await ledger.records()).length > 0);
    await outage();
    await refused;
    onAcquired = () => {};
    ledger.proxy.restore();
    await untilTakenBack();
    await new UnstartedTransactions().pay("key");
    assert.equal(await ledger.names(), ["key"]);
  });
}

test("after three outages under 64 callers, each key that never ran runs on its retry", async () => {
  const refused: Calls[] = [];
  let isOver = false;
  const callers = Array.from({ length: 64 }, async () => {
    for (; !isOver; await sleep(50)) {
      const calls = new Calls();
      await calls.deduplicated(calls.key).catch(() => refused.push(calls));
    }
  });
  for (let outage = 0; outage < 3; outage++) {
    await loseClaimReply();
    await sleep(300);
    ledger.proxy.restore();
  }
  isOver = true;
  await Promise.all(callers);

  assert.ok(refused.length > 0);
  assert.not(refused.some(({ runs }) => runs > 0));
  await Promise.all(refused.map((calls) => eventually(() => calls.deduplicated(calls.key))));
  assert.ok(refused.every(({ runs }) => runs === 1));
});

test.run();
