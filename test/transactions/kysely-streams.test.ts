import { deepStrictEqual as equal, match } from "node:assert/strict";
import { type Kysely, sql as raw } from "kysely";
import { InvalidArgumentError, managedConnection } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { eventually, rejection } from "../harness/expect.js";
import { Ledger } from "./ledger.js";

// With one connection, a stream that kept it or left it in a transaction would show at once.
const ledger: Ledger = new Ledger(
  test,
  () => ({
    transactions: {
      impatient: { database: postgres({ connectionString: ledger.url, max: 1, query_timeout: 1000 }) },
    },
  }),
  { max: 1 },
);
const pooled = (policy = "default") => managedConnection<any>(policy).getOrPool();

async function collect(stream: AsyncIterable<any>): Promise<unknown[]> {
  const values: unknown[] = [];
  for await (const row of stream) values.push(Object.values(row)[0]);
  return values;
}

/** Counts to 5, and fails if it is asked for more. */
const counting = (db: Kysely<any>) =>
  db.selectFrom(raw`generate_series(1, ${9}::int)`.as("n")).select(raw`n + 0 / (6 - n)`.as("value"));

const PLACES: Record<string, (body: (db: Kysely<any>) => Promise<void>) => Promise<void>> = {
  "on the pool": (body) => body(pooled()),
  "on one of the pool's connections": (body) => pooled().connection().execute(body),
  "in Kysely's own transaction": (body) => pooled().transaction().execute(body),
  "in a managed transaction": (body) => ledger.transaction(() => body(pooled())),
};

for (const [place, run] of Object.entries(PLACES)) {
  test(`${place}, a stream reads a chunk at a time, and may be left early`, async () => {
    await run(async (db) => {
      equal(await collect(counting(db).limit(5).stream(2)), [1, 2, 3, 4, 5]);
      for await (const _ of counting(db).stream(2)) break;
      await rejection(collect(counting(db).stream(0)), InvalidArgumentError);
      await db.insertInto("entries").values({ name: "after" }).execute();
    });
    equal([await ledger.names(), await ledger.openTransactions()], [["after"], 0]);
  });

  test(`${place}, a write streams what it returns`, async () => {
    await run(async (db) => {
      const insert = db.insertInto("entries").values([{ name: "a" }, { name: "b" }]);
      equal(await collect(insert.returning("name").stream(1)), ["a", "b"]);
      const deleted = db.with("gone", (inner) => inner.deleteFrom("entries").where("name", "=", "a").returning("name"));
      equal(await collect(deleted.selectFrom("gone").select("name").stream()), ["a"]);
    });
    equal(await ledger.names(), ["b"]);
  });

  test(`${place}, a stream that fails gives the server's error, and frees its connection`, async () => {
    const { code } = await rejection(run(async (db) => void (await collect(counting(db).stream(2)))));
    await pooled().insertInto("entries").values({ name: "after" }).execute();
    equal([code, await ledger.names()], ["22012", ["after"]]);
  });
}

test("a stream does not commit the Kysely transaction that it is in", async () => {
  const transaction = await pooled().startTransaction().execute();
  await transaction.insertInto("entries").values({ name: "undone" }).execute();
  equal(await collect(transaction.selectFrom("entries").select("name").stream()), ["undone"]);
  await transaction.rollback().execute();
  equal(await ledger.names(), []);
});

test("a connection that query_timeout left in a transaction is not lent again", async () => {
  const db = pooled("impatient");
  const blocked = (each: Kysely<any>) => each.selectNoFrom(raw`pg_advisory_xact_lock_shared(1)`.as("lock"));
  for (const stall of [
    () => collect(blocked(db).stream()),
    () => db.transaction().execute((transaction) => blocked(transaction).execute()),
  ]) {
    const holder = await ledger.outside.connect();
    await holder.query("begin; select pg_advisory_xact_lock(1)");
    match((await rejection(stall())).message, /timeout/);
    await holder.query("commit");
    holder.release();
    await eventually(async () => (await ledger.openTransactions()) === 0);
  }
});

test.run();
