import { randomUUID } from "node:crypto";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import {
  CommitUnknownError,
  type Database,
  TransactionBoundaryError,
  TransactionRolledBackError,
  TransactionTimeoutError,
} from "onceward";
import { embedded } from "onceward/embedded";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { behindProxies, freshUrls, holders } from "./databases.js";
import { AFTER_DECISION, COMMIT, killAt, PREPARE, reach } from "./steps.js";
import {
  BOTH,
  type Body,
  call,
  inTransaction,
  mustNotRun,
  NEITHER,
  readBoth,
  type Urls,
  withRuntime,
  writingBoth,
} from "./transfers.js";

const folder = mkdtempSync(join(tmpdir(), "onceward-two-phase-"));
const [first, second] = [join(folder, "first"), join(folder, "second")];
const databases: Record<string, Database> = {
  [first]: embedded({ dataDir: first }),
  [second]: embedded({ dataDir: second }),
};
let urls: Urls;

const opened = (places: Urls) =>
  Object.fromEntries(Object.entries(places).map(([role, place]) => [role, databases[place] ?? place])) as any;

test.before(async () => {
  urls = await freshUrls();
  // Copying a database is quicker than creating one.
  await withRuntime(opened({ ...urls, source: first }), {}, async () => {});
  cpSync(first, second, { recursive: true });
});
test.after(() => rmSync(folder, { recursive: true }));

test("two embedded databases make transfers with no server, one of them as coordinator and store too", async () => {
  await withRuntime(
    opened({ source: first, coordinator: first, store: first, destination: second }),
    {},
    async (runtime) => {
      const increment =
        (order: string[]): Body =>
        async (current) => {
          for (const participant of order) {
            await current.write(
              participant,
              "count",
              String(Number((await current.read(participant, "count")) ?? 0) + 1),
            );
          }
          return current.transactionId();
        };
      const ids = await Promise.all(
        Array.from({ length: 20 }, (_, index) =>
          call(
            "idempotent",
            `${index % 10}`,
            increment(index % 2 ? ["source", "destination"] : ["destination", "source"]),
          ),
        ),
      );
      assert.equal(await readBoth("count"), ["10", "10"]);
      assert.equal(await runtime.resourceTransactions().status(ids[0]), { state: "committed" });

      const key = randomUUID();
      const writingThen = (next: Body) =>
        call("idempotent", key, (current) => writingBoth(key)(current).then(() => next(current)));
      const unprepared = await rejection(
        writingThen((current) => rejection(sql`select 1 / 0`.execute(current.connection("source"))).then(String)),
        TransactionRolledBackError,
      );
      assert.match(unprepared.message, "division by zero");
      // The nested call's claim would need the store's only session.
      await rejection(
        writingThen(() => call("idempotent", "nested", mustNotRun)),
        TransactionBoundaryError,
      );
      await rejection(
        writingThen(async (current) => current.setRollbackOnly()),
        TransactionRolledBackError,
      );
      assert.equal(await readBoth(key), NEITHER);
    },
  );
});

test("a transaction that times out or is left in doubt does not freeze the next one", async () => {
  const proxies = await behindProxies(urls);
  await withRuntime(opened({ ...proxies.urls, source: first }), { policy: { timeout: "PT3S" } }, async (runtime) => {
    const key = randomUUID();
    await rejection(
      inTransaction((current) => writingBoth(key)(current).then(() => new Promise(() => {}))),
      TransactionTimeoutError,
    );
    assert.equal(await eventually(() => readBoth(key)), NEITHER);

    const decided = reach(proxies, AFTER_DECISION);
    const { transactionId } = await rejection(inTransaction(writingBoth(key)), CommitUnknownError);
    await decided;
    const read = eventually(() => readBoth(key));
    proxies.coordinator.restore();
    await runtime.resourceTransactions().recover(String(transactionId));
    assert.equal(await read, BOTH);
  });
  await proxies.close();
});

test("killed after the decision, two embedded participants commit at the next start", async () => {
  const places = { ...urls, source: first, destination: second };
  const { id, key } = await killAt(places, AFTER_DECISION, { kind: "idempotent" });
  await withRuntime(opened(places), {}, async () => {
    assert.equal(await readBoth(key), BOTH);
    assert.is(await call("idempotent", key, mustNotRun), id);
  });
});

test("an embedded coordinator and store keep a decision through a kill", async () => {
  const places = { ...urls, source: first, coordinator: first, store: first };
  const { id, key } = await killAt(places, { destination: { before: COMMIT } }, { kind: "deduplicated" });
  await withRuntime(opened(places), {}, async () => {
    assert.equal(await readBoth(key), BOTH);
    assert.is(await call("deduplicated", key, mustNotRun), id);
  });
});

test("with an embedded coordinator, an undecided transaction is aborted at the next start, without its timeout", async () => {
  const places = { ...urls, source: first, coordinator: first, store: first };
  const { id, key } = await killAt(places, { destination: { after: PREPARE } }, { kind: "idempotent" });
  await withRuntime(opened(places), {}, async (runtime) => {
    assert.equal(await holders(urls), []);
    assert.equal(await runtime.resourceTransactions().status(id), { state: "aborted" });
    assert.equal(await readBoth(key), NEITHER);
    assert.is.not(await call("idempotent", key, writingBoth(key)), id);
  });
});

test.run();
