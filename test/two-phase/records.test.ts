import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { OutcomeUnknownError, type Runtime, TransactionRolledBackError } from "onceward";
import { memory } from "onceward/memory";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { freshUrls, holders, publishedInBoth } from "./databases.js";
import {
  BOTH,
  type Body,
  call,
  inTransaction,
  mustNotRun,
  NEITHER,
  start,
  type Urls,
  writingBoth,
} from "./transfers.js";

class Declined extends Error {}
class TryAgain extends Error {}

let urls: Urls;
let runtime: Runtime;
let key: string;

test.before(async () => {
  urls = await freshUrls();
});
test.before.each(async () => {
  key = randomUUID();
  runtime = await start(urls, {
    // The default for other methods must not make these join a local transaction.
    idempotency: { completionMode: "join-transaction", defaultLease: "PT1M" },
    deduplication: { default: { finalErrors: [Declined], retryableErrors: [TryAgain] } },
  });
});
test.after.each(async () => {
  await runtime.close();
  assert.equal(await holders(urls), []);
});

const writingThen =
  (next: Body): Body =>
  (current) =>
    writingBoth(key)(current).then(() => next(current));

/** The body resolves, and the source then refuses to prepare. */
const unpreparable = writingThen(
  async (current) => void (await sql`notify nobody`.execute(current.connection("source"))),
);

for (const kind of ["idempotent", "deduplicated"] as const) {
  test(`${kind}: concurrent duplicates make one transfer`, async () => {
    const ids = await Promise.all(Array.from({ length: 8 }, () => call(kind, key, writingBoth(key))));
    assert.is(new Set(ids).size, 1);
    assert.is(await call(kind, key, mustNotRun), ids[0]);
    assert.equal(await publishedInBoth(urls, key), BOTH);
  });

  test(`${kind}: an owner whose key was taken from it commits nothing`, async () => {
    const takeOver = () =>
      query(urls.store, "update onceward.records set owner = gen_random_uuid() where state = 'running'");
    await rejection(
      call(
        kind,
        key,
        writingThen(async () => (await takeOver()).length),
      ),
      TransactionRolledBackError,
    );
    assert.equal(await publishedInBoth(urls, key), NEITHER);
  });
}

test("idempotent: a rollback frees the key", async () => {
  await rejection(
    call(
      "idempotent",
      key,
      writingThen(() => Promise.reject(new Declined())),
    ),
    Declined,
  );
  await rejection(call("idempotent", key, unpreparable), TransactionRolledBackError);
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  await call("idempotent", key, writingBoth(key));
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("idempotent: a nested call's record follows the outer transaction", async () => {
  const twice = async () => [
    await call("idempotent", key, writingBoth(key)),
    await call("idempotent", key, mustNotRun),
  ];
  await rejection(
    inTransaction((current) => twice().then(() => current.setRollbackOnly())),
    TransactionRolledBackError,
  );
  const [first, second] = await inTransaction(twice);
  assert.is(second, first);
  assert.is(await call("idempotent", key, mustNotRun), first);
  assert.equal(await runtime.resourceTransactions().status(first), { state: "committed" });
});

test("deduplicated: a failed prepare is an unknown outcome at once, with its cause", async () => {
  await rejection(call("deduplicated", key, unpreparable), TransactionRolledBackError);
  const { state, error } = await runtime.deduplication().status("TwoPhaseTransfers.deduplicated", key);
  assert.is(state, "unknown");
  assert.match(String(error?.message), "could not prepare");
  await rejection(call("deduplicated", key, mustNotRun), OutcomeUnknownError);
});

test("deduplicated: a retryable error frees the key, and a final one is recorded without the writes", async () => {
  await rejection(
    call(
      "deduplicated",
      key,
      writingThen(() => Promise.reject(new TryAgain())),
    ),
    TryAgain,
  );
  await rejection(
    call(
      "deduplicated",
      key,
      writingThen(() => Promise.reject(new Declined())),
    ),
    Declined,
  );
  await rejection(call("deduplicated", key, mustNotRun), Declined);
  assert.equal(await publishedInBoth(urls, key), NEITHER);
});

test("the memory store's records follow the decision too", async () => {
  await runtime.close();
  runtime = await start(urls, { store: memory() });
  await rejection(call("idempotent", key, unpreparable), TransactionRolledBackError);
  assert.is(await call("idempotent", key, writingBoth(key)), await call("idempotent", key, mustNotRun));
});

test.run();
