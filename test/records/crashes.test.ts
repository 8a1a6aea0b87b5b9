import { deepStrictEqual as equal } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { configure, InFlightError, KeyConflictError, OutcomeUnknownError, type Runtime } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { Calls, heldBody, mustNotRun } from "./calls.js";

const SHORT = { lease: "PT0.3S" };
const duplicate = new Calls(mustNotRun);
let runtime: Runtime;
let url: string;
let key: string;
let workers: Worker[] = [];

test.before(async () => {
  url = await freshDatabase();
  runtime = await configure({ store: postgres({ connectionString: url }), idempotency: { defaultWait: "PT2M" } });
});
test.before.each(() => {
  key = randomUUID();
});
test.after.each(async () => {
  await Promise.all(workers.map((worker) => worker.kill()));
  workers = [];
});
test.after(() => runtime.close());

function start(method: string, settings = {}): Worker {
  workers.push(new Worker(require.resolve("./owner.js"), { url, method, key, ...settings }));
  return workers.at(-1)!;
}

async function inBody(method: string, settings = {}): Promise<Worker> {
  const owner = start(method, settings);
  await owner.next("started");
  return owner;
}

const status = () => runtime.deduplication().status("Calls.deduplicated", key);
const impatiently = () => runtime.execute({ scope: "Calls.idempotent", key, waitTimeout: "PT0S" }, mustNotRun);

const DEATHS = {
  before: (method) => start(method, { ...SHORT, diesWhenAcquired: true }).exited,
  in: async (method) => (await inBody(method, SHORT)).kill(),
};

for (const [when, die] of Object.entries(DEATHS)) {
  test(`an @Idempotent key whose owner is killed ${when} the body goes to one new caller`, async () => {
    await die("idempotent");
    const calls = new Calls();
    await Promise.all(Array.from({ length: 10 }, () => calls.idempotent(key)));
    equal(calls.runs, 1);
  });

  test(`a @Deduplicated body whose owner is killed ${when} it runs again only when released`, async () => {
    await die("deduplicated");
    await rejection(duplicate.deduplicated(key), OutcomeUnknownError);
    await rejection(duplicate.deduplicated(key, "other"), KeyConflictError);
    const record = await status();
    equal([record.state, record.error], ["unknown", undefined]);
    equal(await runtime.deduplication().release(record), true);
    equal(await new Calls().deduplicated(key), "result");
  });
}

test("duplicates of another process's call are turned away, free nothing, and then get its result", async () => {
  const owner = await inBody("idempotent");
  await rejection(impatiently(), InFlightError);
  await rejection(impatiently(), InFlightError);
  const waiter = duplicate.idempotent(key);
  owner.send("finish", { value: "theirs" });
  equal(await waiter, "theirs");
});

test("waiters hold no connection", async () => {
  const owner = await inBody("deduplicated");
  await rejection(duplicate.deduplicated(key, "other"), KeyConflictError);
  const waiters = Promise.all(Array.from({ length: 200 }, () => duplicate.deduplicated(key)));
  equal(await new Calls().idempotent(key), "result");
  const open = "select from pg_stat_activity where datname = current_database() and state = 'idle in transaction'";
  equal(await query(url, open), []);
  owner.send("finish", { value: 1 });
  equal(await waiters, Array(200).fill(1));
});

test("of several waiting processes, one takes over from a dead owner", async () => {
  const owner = await inBody("idempotent");
  const rivals = [start("idempotent"), start("idempotent"), start("idempotent")];
  await Promise.all(rivals.map((rival) => rival.next("ready")));
  for (const [index, rival] of rivals.entries()) rival.send("finish", { value: index });
  await owner.kill();
  await query(url, "update onceward.records set expires_at = now() where state = 'running'");
  equal(new Set(await Promise.all(rivals.map((rival) => rival.next("ended")))).size, 1);
});

for (const [ending, message] of Object.entries({ complete: { value: "old" }, free: { error: new Error("old") } })) {
  test(`an owner paused past its lease cannot ${ending} the key of its heir`, async () => {
    const owner = await inBody("idempotent", SHORT);
    owner.pause();
    const held = heldBody();
    const heir = new Calls(held.body).idempotent(key);
    await held.started;
    owner.resume();
    await owner.next("aborted");
    owner.send("finish", message);
    equal(await owner.next("ended"), "old");
    await rejection(impatiently(), InFlightError);
    held.finish("new");
    equal([await heir, await duplicate.idempotent(key)], ["new", "new"]);
  });
}

test("a paused @Deduplicated owner is never replaced, and may still complete", async () => {
  const owner = await inBody("deduplicated", SHORT);
  owner.pause();
  await rejection(duplicate.deduplicated(key), OutcomeUnknownError);
  const record = await status();
  owner.resume();
  owner.send("finish", { value: "late" });
  await owner.next("ended");
  equal([await runtime.deduplication().release(record), await duplicate.deduplicated(key)], [false, "late"]);
});

test("a paused @Deduplicated owner cannot overwrite what an operator decided", async () => {
  const owner = await inBody("deduplicated", SHORT);
  owner.pause();
  await eventually(async () => await runtime.deduplication().resolve(await status(), "decided"));
  owner.resume();
  owner.send("finish", { value: "late" });
  equal([await owner.next("ended"), await duplicate.deduplicated(key)], ["late", "decided"]);
});

test("neither heartbeat, purge nor idle connections keep a process alive", async () => {
  equal(await start("idempotent", { isAbandoned: true }).exited, 0);
});

test.run();
