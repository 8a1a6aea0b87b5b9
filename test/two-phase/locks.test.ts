import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import { LockTimeoutError, StoreUnavailableError, TransactionTimeoutError } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate, rejection } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { freshUrls, hasLockWait, holders, publishedInBoth } from "./databases.js";
import { BOTH, type Body, inTransaction, NEITHER, readBoth, type Urls, withRuntime, writingBoth } from "./transfers.js";

let urls: Urls;
let key: string;

test.before(async () => {
  urls = await freshUrls();
});
test.before.each(() => {
  key = randomUUID();
});
test.after.each(async () => assert.equal(await holders(urls), []));

const OPERATIONS: Record<string, Body> = {
  read: (current) => current.read("source", key),
  write: (current) => current.write("source", key, "other"),
  delete: (current) => current.delete("source", key),
};

/** Keeps a transaction open after `body`, until the function that it gives is called. */
async function holding(body: Body): Promise<() => Promise<void>> {
  const [held, done] = [gate(), gate()];
  const call = inTransaction((current) =>
    body(current)
      .then(() => held.open())
      .then(() => done.opened),
  );
  await Promise.race([held.opened, call]);
  return () => {
    done.open();
    return call;
  };
}

function withPoolsOf(max: number) {
  const [source, destination] = [urls.source, urls.destination].map((connectionString) =>
    postgres({ connectionString, max }),
  );
  return { ...urls, source, destination };
}

for (const [name, first] of Object.entries(OPERATIONS)) {
  test(`a ${name} locks its key, present or absent, against every operation`, async () => {
    await withRuntime(urls, { policy: { lockTimeout: "PT0.03S" } }, async () => {
      for (const isPresent of [false, true]) {
        key = randomUUID();
        if (isPresent) await inTransaction(writingBoth(key));
        const finish = await holding(first);
        for (const second of Object.values(OPERATIONS)) {
          assert.match((await rejection(inTransaction(second), LockTimeoutError)).message, '"source"');
        }
        await inTransaction((current) => current.read("source", "another key"));
        await finish();
      }
    });
  });
}

test("a read that waited sees what the holder committed", async () => {
  await withRuntime(urls, {}, async () => {
    const finish = await holding(writingBoth(key));
    const read = readBoth(key);
    await eventually(() => hasLockWait(urls.source));
    await finish();
    assert.equal(await read, BOTH);
  });
});

test("concurrent increments of a key that starts absent lose nothing", async () => {
  await withRuntime(urls, {}, async () => {
    const increment: Body = async (current) =>
      current.write("source", key, String(Number((await current.read("source", key)) ?? 0) + 1));
    await Promise.all(Array.from({ length: 30 }, () => inTransaction(increment)));
    assert.equal(await readBoth(key), ["30", undefined]);
  });
});

test("a deadlock across databases ends, also on the application's own locks", async () => {
  await withRuntime(urls, { policy: { lockTimeout: "PT0.2S" } }, async () => {
    const gates = { source: gate(), destination: gate() };
    const crossing = (from: string, to: string) =>
      inTransaction(async (current) => {
        const lock = (participant: string) =>
          sql`select pg_advisory_xact_lock(1)`.execute(current.connection(participant));
        await lock(from);
        gates[from].open();
        await gates[to].opened;
        await lock(to);
      });
    const outcomes = await Promise.allSettled([crossing("source", "destination"), crossing("destination", "source")]);
    const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    assert.ok(errors.length > 0);
    for (const error of errors) assert.instance(error, LockTimeoutError);
  });
});

for (const max of [1, 2]) {
  test(`transfers in opposite directions all finish with pools of ${max}`, async () => {
    await withRuntime(withPoolsOf(max), {}, async () => {
      const transfers = Array.from({ length: 20 }, (_, index) =>
        inTransaction(async (current) => {
          const order = index % 2 ? ["source", "destination"] : ["destination", "source"];
          for (const participant of order) await current.write(participant, `${key}/${index}`, "moved");
        }),
      );
      await Promise.all(transfers);
      assert.equal(await readBoth(`${key}/19`), ["moved", "moved"]);
    });
  });
}

test("the timeout ends a body that hangs, a wait for a lock, and a wait for a connection", async () => {
  const never: Body = () => new Promise(() => {});
  const owner = new Worker(require.resolve("./owner.js"), { places: urls, timeout: 600, kind: "plain", key });
  await owner.next("written");
  await withRuntime(withPoolsOf(1), { policy: { timeout: "PT0.3S" } }, async () => {
    await rejection(inTransaction(writingBoth(key)), TransactionTimeoutError);
    await eventually(async () => !(await hasLockWait(urls.source)));
    await owner.kill();

    const [first, ...queued] = await Promise.all([1, 2, 3].map(() => rejection(inTransaction(never))));
    assert.instance(first, TransactionTimeoutError);
    assert.ok(queued.some((error) => error instanceof StoreUnavailableError));
    assert.equal(await eventually(() => readBoth(key)), NEITHER);
  });
});

test("an owner that is paused in its body loses its locks after the timeout, and commits nothing", async () => {
  const owner = new Worker(require.resolve("./owner.js"), { places: urls, timeout: 2, kind: "plain", key });
  await owner.next("written");
  owner.pause();
  await withRuntime(urls, {}, async () => assert.equal(await readBoth(key), NEITHER));
  owner.send("go");
  owner.resume();
  assert.match((await owner.next("ended")).code, /TRANSACTION_(TIMEOUT|ROLLED_BACK)/);
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  await owner.kill();
});

test.run();
