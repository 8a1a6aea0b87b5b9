import { once } from "node:events";
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { pgTable, serial, text } from "drizzle-orm/pg-core";
import { type Generated, sql as raw } from "kysely";
import {
  InvalidArgumentError,
  managedClient,
  managedConnection,
  TransactionBoundaryError,
  TransactionRolledBackError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { Client, Pool, Query } from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { leaveOut } from "../harness/versions.js";
import { Ledger, sql, write } from "./ledger.js";

const pools: Record<string, Pool> = {};
const ledger: Ledger = new Ledger(test, () => {
  pools.pipeline = new Pool({ connectionString: ledger.url, pipeline: true });
  pools.impatient = new Pool({ connectionString: ledger.url, query_timeout: 1500 });
  pools.both = new Pool({ connectionString: ledger.url, pipeline: true, query_timeout: 1500 });
  return {
    transactions: Object.fromEntries(
      Object.entries(pools).map(([name, pool]) => [name, { database: postgres({ pool }) }]),
    ),
  };
});
test.after(async () => void (await Promise.all(Object.values(pools).map((pool) => pool.end()))));

const connections = managedConnection<{ entries: { id: Generated<number>; name: string } }>();
const clients = managedClient();
const boom = new Error("boom");

test("outside a transaction, get throws and getOrPool gives the pool", async () => {
  for (const managed of [connections, clients]) {
    assert.throws(managed.get, (error) => error instanceof TransactionBoundaryError);
  }
  await connections.getOrPool().insertInto("entries").values({ name: "kysely" }).execute();
  await connections
    .getOrPool()
    .transaction()
    .execute((db) => db.insertInto("entries").values({ name: "its own" }).execute());
  await clients.getOrPool().query("insert into entries (name) values ('pg')");
  assert.equal(await ledger.names(), ["kysely", "its own", "pg"]);
});

test("inside one, getOrPool joins it and a second connection does not", async () => {
  const pool = clients.getOrPool();
  const call = ledger.transaction(async () => {
    await connections.getOrPool().insertInto("entries").values({ name: "kysely" }).execute();
    await clients.getOrPool().query("insert into entries (name) values ('pg')");
    await pool.query("insert into entries (name) values ('second')");
    throw boom;
  });
  assert.is(await rejection(call), boom);
  assert.equal(await ledger.names(), ["second"]);
});

test("Kysely counts rows, introspects and streams", async () => {
  await ledger.transaction(async () => {
    const db = connections.get();
    const rows = ["a", "b", "c"].map((name) => ({ name }));
    assert.is((await db.insertInto("entries").values(rows).executeTakeFirst()).numInsertedOrUpdatedRows, 3n);
    assert.is((await db.deleteFrom("entries").where("name", "=", "z").executeTakeFirst()).numDeletedRows, 0n);
    assert.ok((await db.introspection.getTables()).some(({ name }) => name === "entries"));
    const query = db.selectFrom("entries").select("name").where("name", "<>", "b").orderBy("id");
    for await (const { name } of query.stream(1)) await write(`${name}2`);
    for await (const _ of query.stream(1)) break;
    assert.equal(await sql("select name from pg_cursors"), []);
    await rejection(query.stream(0).next(), InvalidArgumentError);
  });
  assert.equal(await ledger.names(), ["a", "b", "c", "a2", "c2"]);
});

test("neither Kysely nor the client can end the transaction, and trying does not doom it", async () => {
  await ledger.transaction(async () => {
    const [db, client] = [connections.get(), clients.get()];
    const attempts = [
      () => db.transaction().execute(async () => {}),
      () => db.startTransaction().execute(),
      () => raw`commit`.execute(db),
      () => client.query({ text: "rollback" }),
      () => client.query(new Query("commit")),
      () => client.release(),
      () => (client as any).end(),
    ];
    for (const attempt of attempts) await rejection((async () => attempt())(), TransactionBoundaryError);
    await rejection(client.query({ name: "prepared earlier" } as any), InvalidArgumentError);
    await write("a");
    assert.equal(await ledger.names(), []);
  });
  assert.equal(await ledger.names(), ["a"]);
});

test("the client takes each of pg's forms of query, in order", async () => {
  const text = "insert into entries (name) values ($1) returning name";
  const results = await ledger.transaction(() => {
    const client: any = clients.get();
    const viaCallback = (start) => new Promise((resolve) => start((error, result) => resolve(error ?? result)));
    return Promise.all<any>([
      client.query({ text, values: ["config"], name: "named" }),
      viaCallback((callback) => client.query(text, ["callback"], callback)),
      viaCallback((callback) => client.query({ text, values: ["option"], callback })),
      viaCallback((callback) => client.query(new Query(text, ["object"]), callback)),
      once(client.query(new Query(text, ["events"])), "end").then(([result]) => result),
      client.query(`insert into entries (name) values (${client.escapeLiteral("it's")}) returning name`),
    ]);
  });
  const names = ["config", "callback", "option", "object", "events", "it's"];
  assert.equal([results.map(({ rows }) => rows[0].name), await ledger.names()], [names, names]);
});

test("a cursor that a throwing body leaves open does not hold up the rollback", async () => {
  // As pg-cursor does, this sends no Sync until it is closed.
  const cursor = { text: "select 1", submit: (connection) => connection.flush(), handleError() {} };
  const call = ledger.transaction(async () => {
    await write("a");
    clients.get().query(cursor);
    throw boom;
  });
  assert.is(await rejection(call), boom);
  await eventually(async () => (await ledger.openTransactions()) === 0);
});

test("Drizzle works over the client", async () => {
  const entries = pgTable("entries", { id: serial().primaryKey(), name: text().notNull() });
  const db = () => drizzle({ client: clients.getOrPool() });
  await ledger.transaction(async () => {
    await db().insert(entries).values({ name: "a" });
    await db().update(entries).set({ name: "b" }).where(eq(entries.name, "a"));
    const named = db().select({ name: entries.name }).from(entries).prepare("names");
    assert.equal(await named.execute(), [{ name: "b" }]);
    assert.instance((await rejection(db().transaction(async () => {}))).cause, TransactionBoundaryError);
  });
  await rejection(ledger.transaction(async () => Promise.reject(await db().insert(entries).values({ name: "c" }))));
  assert.equal(await db().select({ name: entries.name }).from(entries), [{ name: "b" }]);
});

test("SET LOCAL lasts for the transaction alone", async () => {
  const zone = async () => (await sql("show timezone"))[0].TimeZone;
  assert.is(await ledger.transaction(() => sql("set local timezone = 'Asia/Tokyo'").then(zone)), "Asia/Tokyo");
  assert.is.not(await ledger.transaction(zone), "Asia/Tokyo");
});

test("savepoints in raw SQL work, within their own level", async () => {
  await ledger.transaction(async () => {
    await sql("savepoint mine");
    await write("lost");
    await ledger.transaction(() => rejection(sql("rollback to mine"), TransactionBoundaryError), "savepoint");
    await rejection(sql("select 1 / 0"));
    await rejection(sql("release mine"));
    await sql("ROLLBACK TO SAVEPOINT Mine");
    await rejection(sql("savepoint second; select 1 / 0"));
    await sql('rollback to "second"; release mine');
    await rejection(sql("rollback to second"), TransactionBoundaryError);
    await write("kept");
  });
  assert.equal(await ledger.names(), ["kept"]);
});

for (const policy of ["pipeline", "impatient", "both"]) {
  test(`an application's pool (${policy}) commits, rolls back and carries joined records`, async () => {
    const joined = () =>
      ledger.runtime.execute({ scope: "pools", key: policy, completion: "join-transaction" }, () => write("joined"));
    await ledger.transaction(() => Promise.all([write("a"), write("b"), joined()]), policy);
    await rejection(ledger.transaction(() => Promise.all([write("c"), sql("select 1 / 0"), write("d")]), policy));
    assert.is((await ledger.transaction(joined, policy)).outcome, "replayed");
    assert.equal(await ledger.names(), ["a", "b", "joined"]);
  });
}

test("a cursor that pipeline mode turns away does not block the transaction", async () => {
  if (!("pipeline" in new Client())) return leaveOut("a cursor in pipeline mode", "this pg has no such mode");
  await ledger.transaction(async () => {
    const refusal = new Promise<Error>((handleError) => clients.get().query({ text: "", submit() {}, handleError }));
    assert.match((await refusal).message, "pipeline mode");
    await write("a");
  }, "pipeline");
  assert.equal(await ledger.names(), ["a"]);
});

test("a statement that query_timeout gave up on is never committed", async () => {
  const blocker = await ledger.outside.connect();
  for (const policy of ["impatient", "both"]) {
    await blocker.query("begin; lock entries");
    const call = ledger.transaction(async () => {
      assert.match((await rejection(write("given up"))).message, "timeout");
      await blocker.query("commit");
    }, policy);
    await rejection(call, TransactionRolledBackError);
    await ledger.transaction(() => write(policy), policy);
  }
  blocker.release();
  assert.equal(await ledger.names(), ["impatient", "both"]);
});

test("nor is one that came as a query object, as a COPY does", async () => {
  const blocker = await ledger.outside.connect();
  await blocker.query("begin; lock entries");
  const call = ledger.transaction(async () => {
    const query = new Query("insert into entries (name) values ('given up')");
    const error: Error = await new Promise((resolve) => clients.get().query(query as any, resolve));
    assert.match(error.message, "timeout");
    await blocker.query("commit");
  }, "impatient");
  await rejection(call, TransactionRolledBackError);
  blocker.release();
  assert.equal(await ledger.names(), []);
});

test.run();
