import { InFlightError, OutcomeUnknownError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";
import { Worker } from "../harness/worker.js";
import { Ledger } from "../transactions/ledger.js";
import { CrashingLedger, OPTIONS } from "./transaction-owner.js";

const EXACTLY_ONCE = ["joined", "serializable", "transactional"];
const METHODS = [...EXACTLY_ONCE, "autonomous", "external"];

const ledger = new Ledger(test, () => ({ ...OPTIONS, idempotency: { defaultWait: "PT0S" } }));

interface Call {
  method: string;
  key: string;
  stopAt?: string;
}

const callsOf = (methods: string[], stops: string[]): Call[] =>
  methods.flatMap((method) => stops.map((stopAt) => ({ method, stopAt, key: `${method} ${stopAt}` })));

async function stoppedOwner(calls: Call[], lease: string, url = ledger.url): Promise<Worker> {
  const owner = new Worker(require.resolve("./transaction-owner.js"), { url, lease, calls });
  await Promise.all(calls.map(({ key }) => owner.next(`stopped ${key}`)));
  return owner;
}

const deliver = ({ method, key }: Call): Promise<string> =>
  new CrashingLedger(async () => assert.is.not(method, "external", "an external body ran twice"))[method](key);

/** Delivers again for as long as the key is taken, as a queue would. */
async function redeliver(call: Call): Promise<unknown> {
  return await eventually(() => deliver(call).catch((error) => (error instanceof InFlightError ? false : error)));
}

async function assertRedelivered(calls: Call[]): Promise<void> {
  for (const call of calls) {
    const outcome = await redeliver(call);
    if (call.method === "external") assert.instance(outcome, OutcomeUnknownError);
    else assert.equal([outcome, await deliver(call)], Array(2).fill(`${call.key} by ${process.pid}`));
  }
}

async function assertRowsOnce(calls: Call[]): Promise<void> {
  assert.equal((await ledger.names()).sort(), calls.flatMap(({ key }) => [`${key} 1`, `${key} 2`]).sort());
}

const expireLeases = () =>
  ledger.outside.query("update onceward.records set expires_at = now() where state = 'running'");

test("killed before the body, in it, or between body and commit: rows once, and no external body twice", async () => {
  const calls = callsOf(METHODS, ["before", "within", "after", "returned"]);
  const owner = await stoppedOwner(calls, "PT1H");
  for (const call of calls) await rejection(deliver(call), InFlightError);
  await owner.kill();
  // A joined claim ends with its connection, however long its lease.
  await assertRedelivered(calls.filter(({ method }) => EXACTLY_ONCE.includes(method)));
  await expireLeases();
  await assertRedelivered(calls);
  await assertRowsOnce(calls.filter(({ method }) => method !== "external"));
});

test("paused past its lease, the owner loses the key and commits nothing when it wakes", async () => {
  const calls = callsOf([...EXACTLY_ONCE, "autonomous"], ["within", "after", "returned"]);
  const owner = await stoppedOwner(calls, "PT3S");
  owner.pause();
  await assertRedelivered(calls);
  owner.send("resume");
  owner.resume();
  for (const { key } of calls) assert.ok((await owner.next(`ended ${key}`)).error, key);
  await owner.kill();
  await assertRowsOnce(calls);
});

test("an external owner that was paused past its lease still completes, and nobody ran beside it", async () => {
  const calls = callsOf(["external"], ["within"]);
  const owner = await stoppedOwner(calls, "PT1S");
  owner.pause();
  await assertRedelivered(calls);
  owner.send("resume");
  owner.resume();
  const { value } = await owner.next(`ended ${calls[0].key}`);
  await owner.kill();
  assert.is(await deliver(calls[0]), value);
  await assertRowsOnce(calls);
});

test("when the reply to its COMMIT is lost, the owner's work is not done again", async () => {
  const proxy = await FaultProxy.start(ledger.url);
  const calls = callsOf(METHODS, ["after"]);
  const owner = await stoppedOwner(calls, "PT1H", proxy.url);
  for (const _ of calls) void proxy.loseReplyTo(/commit\0/);
  owner.send("resume");
  for (const { key } of calls) assert.equal(await owner.next(`ended ${key}`), { error: "CommitUnknownError" });
  await owner.kill();
  await proxy.close();
  await expireLeases();
  for (const call of calls) {
    if (EXACTLY_ONCE.includes(call.method)) assert.match(await deliver(call), `${call.key} by`);
    else await rejection(deliver(call), OutcomeUnknownError);
  }
  await assertRowsOnce(calls);
});

test("another process's open joined transaction stalls no batch of claims", async () => {
  const owner = await stoppedOwner(callsOf(["joined", "serializable"], ["within"]), "PT1H");
  const claim = (scope: string, key: string) => ledger.runtime.execute({ scope, key }, () => key);
  const unrelated = (from: number) => Array.from({ length: 31 }, (_, n) => claim("unrelated", `${from + n}`));
  await Promise.all([
    ...unrelated(0),
    ...["joined", "serializable"].map((method) =>
      rejection(claim(`CrashingLedger.${method}`, `${method} within`), InFlightError),
    ),
    ...unrelated(31),
  ]);
  await owner.kill();
  assert.is((await ledger.records()).length, 62);
});

test.run();
