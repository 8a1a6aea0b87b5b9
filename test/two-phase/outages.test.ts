import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  afterCommit,
  afterRollback,
  CommitUnknownError,
  InFlightError,
  type Runtime,
  StoreUnavailableError,
  TransactionRolledBackError,
} from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate, rejection, warningsDuring } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import {
  behindProxies,
  holders,
  nonePrepared,
  type Proxies,
  published,
  publishedInBoth,
  separateClusters,
} from "./databases.js";
import { AFTER_DECISION, COMMIT, DECIDE, PREPARE, reach, STAKE } from "./steps.js";
import {
  BOTH,
  call,
  inTransaction,
  type Kind,
  mustNotRun,
  NEITHER,
  readBoth,
  start,
  type Urls,
  withRuntime,
  writingBoth,
} from "./transfers.js";

let clusters: Awaited<ReturnType<typeof separateClusters>>;
let urls: Urls;
let proxies: Proxies;
let runtime: Runtime;
let key: string;

const operations = () => runtime.resourceTransactions();

test.before(async () => {
  clusters = await separateClusters();
  urls = clusters.urls;
  await withRuntime(urls, {}, async () => {});
});
test.before.each(async () => {
  key = randomUUID();
  proxies = await behindProxies(urls);
  runtime = await start(proxies.urls, { idempotency: { defaultWait: "PT0S" } });
});
test.after.each(async () => {
  await runtime.close();
  await proxies.close();
  assert.equal(await holders(urls), []);
});
test.after(() => clusters.remove());

/** Starts a transfer, which runs `beforeReturn` once it has written. */
async function begin(kind: Kind, beforeReturn: () => unknown = () => {}) {
  const written = gate<string>();
  const result = call(kind, key, async (current) => {
    written.open(await writingBoth(key)(current));
    await beforeReturn();
    return current.transactionId();
  });
  return { id: await Promise.race([written.opened, result]), result };
}

test("a participant that crashes before it prepares rolls both back, and frees the key", async () => {
  const { id, result } = await begin("idempotent", () => clusters.destination.crash());
  assert.match(
    (await rejection(result, TransactionRolledBackError)).message,
    'participant "destination" could not prepare',
  );
  assert.equal(await operations().status(id), { state: "aborted" });

  const refusal = await rejection(inTransaction(writingBoth(key)), StoreUnavailableError);
  assert.instance(refusal.cause, Error);
  await clusters.destination.resume();
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  await call("idempotent", key, writingBoth(key));
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("a participant that crashes after the decision does not fail the call, and commits when it is back", async () => {
  const warnings = await warningsDuring(async () => {
    const stopped = reach(proxies, { destination: { before: COMMIT } });
    const id = await call("idempotent", key, writingBoth(key));
    await stopped;
    await clusters.destination.crash();
    proxies.destination.restore();

    assert.is(await published(urls.source, key), "sent");
    assert.is(await call("idempotent", key, mustNotRun), id);
    assert.equal(await operations().recover(id), { state: "committed" });
    const listed = (await operations().listInDoubt()).find(({ transactionId }) => transactionId === id);
    assert.equal(listed, { transactionId: id, tenant: undefined, state: "committed", participants: ["destination"] });
    await rejection(operations().status(randomUUID()), StoreUnavailableError);

    await clusters.destination.resume();
    assert.equal(await operations().recover(id), { state: "committed" });
  });
  assert.equal(await publishedInBoth(urls, key), BOTH);
  assert.match(warnings.find(({ code }) => code === "ONCEWARD_PARTICIPANT_BEHIND").message, '"destination"');
});

test("between the two commits a plain reader sees one side, and a transaction's read waits for both", async () => {
  const stopped = reach(proxies, { destination: { before: COMMIT } });
  await inTransaction(writingBoth(key));
  await stopped;
  assert.equal(await publishedInBoth(urls, key), ["sent", undefined]);
  proxies.destination.restore();
  assert.equal(await readBoth(key), BOTH);
});

test("a participant that prepared unheard is rolled back when it is back", async () => {
  const stopped = reach(proxies, { destination: { after: PREPARE } });
  const { id, result } = await begin("plain");
  await Promise.all([stopped, rejection(result, TransactionRolledBackError)]);
  assert.equal(await holders(urls), ["destination"]);
  await clusters.destination.crash();
  await clusters.destination.resume();
  proxies.destination.restore();
  assert.equal(await operations().recover(id), { state: "aborted" });
  assert.equal(await publishedInBoth(urls, key), NEITHER);
});

for (const [what, lose] of Object.entries({
  "the decision's reply": () => proxies.coordinator.loseReplyTo(DECIDE),
  "the decision's request": () => proxies.coordinator.loseRequest(DECIDE),
  "the reply to a commit": () => proxies.source.loseReplyTo(COMMIT),
  "the request to commit": () => proxies.source.loseRequest(COMMIT),
  "the reply to storing the result": () => proxies.store.loseReplyTo(STAKE),
})) {
  test(`losing ${what} changes nothing`, async () => {
    const [, id] = await Promise.all([lose(), call("idempotent", key, writingBoth(key))]);
    assert.equal(await publishedInBoth(urls, key), BOTH);
    assert.equal(await operations().status(id), { state: "committed" });
    assert.is(await call("idempotent", key, mustNotRun), id);
  });
}

test("a result that cannot be stored rolls the transaction back", async () => {
  const { id, result } = await begin("idempotent", () => void reach(proxies, { store: { before: STAKE } }));
  assert.match((await rejection(result, TransactionRolledBackError)).message, "its result could not be stored");
  assert.equal(await operations().status(id), { state: "aborted" });
  assert.equal(await publishedInBoth(urls, key), NEITHER);
});

test("a coordinator that crashes after the decision: the outcome is unknown, then committed", async () => {
  const callbacks: string[] = [];
  const decided = reach(proxies, AFTER_DECISION);
  const { id, result } = await begin("idempotent", () => {
    afterCommit(() => callbacks.push("committed"));
    afterRollback(() => callbacks.push("rolled back"));
  });
  const [error] = await Promise.all([
    rejection(result, CommitUnknownError),
    decided.then(() => clusters.coordinator.crash()),
  ]);
  assert.is(error.transactionId, id);
  assert.equal(callbacks, []);
  assert.equal(await holders(urls), ["source", "destination"]);
  await rejection(call("idempotent", key, mustNotRun), InFlightError);

  await clusters.coordinator.resume();
  proxies.coordinator.restore();
  assert.equal(await operations().recover(id), { state: "committed" });
  assert.equal(await publishedInBoth(urls, key), BOTH);
  assert.is(await call("idempotent", key, mustNotRun), id);
});

test("a coordinator that crashes before the decision: nothing is published, and the abort frees the key", async () => {
  await runtime.close();
  runtime = await start(urls, { policy: { timeout: "PT4S" }, idempotency: { defaultWait: "PT0S" } });
  await clusters.coordinator.crash();
  const { transactionId } = await rejection(call("idempotent", key, writingBoth(key)), CommitUnknownError);
  assert.equal(await holders(urls), ["source", "destination"]);
  await rejection(call("idempotent", key, mustNotRun), InFlightError);

  await clusters.coordinator.resume();
  await eventually(async () => (await operations().recover(String(transactionId))).state === "aborted");
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  assert.is(await call("idempotent", key, async () => "ran again"), "ran again");
});

test("a decision that is on its way while another process aborts loses the race", async () => {
  await runtime.close();
  const recoverer = new Worker(require.resolve("./recoverer.js"), { urls });
  await recoverer.next("started");
  runtime = await start(proxies.urls, { policy: { timeout: "PT3S" } });
  proxies.coordinator.hang();
  const refusal = rejection(inTransaction(writingBoth(key)), TransactionRolledBackError);
  await eventually(async () => (await holders(urls)).length === 2);
  await eventually(() => nonePrepared(urls));
  proxies.coordinator.restore();
  await refusal;
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  await recoverer.kill();
});

test("a timeout that passes after the decision does not reverse it", async () => {
  await runtime.close();
  runtime = await start(proxies.urls, { policy: { timeout: "PT3S" } });
  const decided = proxies.coordinator.loseReplyTo(DECIDE).then(() => proxies.coordinator.hang());
  const { id, result } = await begin("idempotent");
  // Timers fire in order, so the transaction's has when this one does.
  await Promise.all([decided, sleep(3050)]);
  proxies.coordinator.restore();
  assert.is(await result, id);
  assert.equal(await publishedInBoth(urls, key), BOTH);
  assert.is(await call("idempotent", key, mustNotRun), id);
});

test("a decision that is merely slow is left alone by another process, and commits", async () => {
  const recoverer = new Worker(require.resolve("./recoverer.js"), { urls });
  await recoverer.next("started");
  const { id, result } = await begin("plain", () => proxies.coordinator.hang());
  await eventually(async () => (await holders(urls, id)).length === 2);
  recoverer.send("recover", id);
  assert.equal(await recoverer.next("recovered"), { state: "in-doubt" });
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  proxies.coordinator.restore();
  await result;
  assert.equal(await publishedInBoth(urls, key), BOTH);
  await recoverer.kill();
});

test.run();
