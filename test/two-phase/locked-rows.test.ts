import { randomUUID } from "node:crypto";
import { CommitUnknownError, currentOperation, type Runtime } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate } from "../harness/expect.js";
import { whileUncommitted } from "../harness/faults.js";
import { behindProxies, freshUrls, type Proxies, preparedIn, publishedInBoth } from "./databases.js";
import { DECIDE } from "./steps.js";
import { BOTH, call, mustNotRun, start, type Urls, writingBoth } from "./transfers.js";

let urls: Urls;
let proxies: Proxies;
let runtime: Runtime;

test.before(async () => {
  urls = await freshUrls();
  proxies = await behindProxies(urls);
  runtime = await start(proxies.urls, { idempotency: { defaultLease: "PT2M" }, policy: { timeout: "PT30S" } });
});
test.after(async () => {
  await runtime.close();
  await proxies.close();
});

/** A transfer that has written, and returns when it is told to. */
async function startTransfer() {
  const key = randomUUID();
  const [written, finished] = [gate<{ id: string; recordId: string }>(), gate()];
  const result = call("idempotent", key, async (current) => {
    written.open({ id: await writingBoth(key)(current), recordId: currentOperation().id });
    await finished.opened;
    return current.transactionId();
  });
  // A test that fails leaves it unread.
  result.catch(() => {});
  return { key, ...(await written.opened), result, finish: finished.open };
}

const startTransfers = () => Promise.all(Array.from({ length: 8 }, startTransfer));
const untilPrepared = (count: number) => eventually(async () => (await preparedIn(urls.destination)).length >= count);

async function assertCommitted({ key, id, result }): Promise<void> {
  assert.equal([await result, await publishedInBoth(urls, key)], [id, BOTH]);
  assert.is(await call("idempotent", key, mustNotRun), id);
}

test("a locked record holds up no other result that awaits a decision", async () => {
  const [locked, ...others] = await startTransfers();
  await whileUncommitted(urls.store, "delete from onceward.records where id = $1", [locked.recordId], async () => {
    locked.finish();
    await untilPrepared(1);
    for (const { finish } of others) finish();
    await Promise.all(others.map(assertCommitted));
  });
  await assertCommitted(locked);
});

test("a locked decision holds up no other", async () => {
  const transfers = await startTransfers();
  const locked = transfers[4];
  const insert = `insert into onceward.decisions (id, decided_at, verdict, policy, sites)
    values ($1, now(), 'presumed-abort', 'manual', '[]')`;
  await whileUncommitted(urls.coordinator, insert, [locked.id], async () => {
    // The first decisions fill every lane, so that the locked one shares a batch with the rest.
    void proxies.coordinator.delay(DECIDE);
    for (const [index, { finish }] of transfers.entries()) {
      finish();
      await untilPrepared(index + 1);
    }
    proxies.coordinator.restore();
    await Promise.all(transfers.filter((transfer) => transfer !== locked).map(assertCommitted));
  });

  // On a busy machine the lock can outlast the owner's few seconds of asking. Recovery then settles the key.
  await locked.result.catch((error) => assert.instance(error, CommitUnknownError));
  await eventually(() => call("idempotent", locked.key, writingBoth(locked.key)));
  assert.equal(await publishedInBoth(urls, locked.key), BOTH);
});

test.run();
