import { deepStrictEqual as equal, match, ok, throws } from "node:assert/strict";
import { inspect } from "node:util";
import { ConfigurationError, configure, OncewardError, StoreUnavailableError } from "onceward";
import { postgres } from "onceward/postgres";
import { Pool } from "pg";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";
import { Worker } from "../harness/worker.js";
import { Calls } from "../records/calls.js";
import { SCHEMA } from "../stores/contract.js";
import { withRuntime } from "../stores/stores.js";

let url: string;
test.before.each(async () => {
  url = await freshDatabase();
});

const store = (connectionString = url) => postgres({ connectionString });
const schemas = async () =>
  (await query(url, "select schemaname from pg_tables where tablename = 'records' order by 1")).flatMap(Object.values);

test("processes that start at once all find one schema", async () => {
  const settings = { url, method: "idempotent", key: "key" };
  const workers = [1, 2].map(() => new Worker(require.resolve("../records/owner.js"), settings));
  await Promise.all(workers.map((worker) => worker.next("ready")));
  await Promise.all(workers.map((worker) => worker.kill()));

  // Stores in one process meet far more closely than two processes can be made to.
  const stores = Array.from({ length: 8 }, () => store());
  await Promise.all(stores.map((each) => each.openRecords({ ...SCHEMA, name: "raced" })));
  await Promise.all(stores.map((each) => each.close()));
  equal(await schemas(), ["onceward", "raced"]);
});

test("a schema newer than this release is refused, and left alone", async () => {
  await (await configure({ store: store() })).close();
  await query(url, "update onceward.installation set version = 999");
  for (const migrate of [true, false]) {
    match((await rejection(configure({ store: store(), migrate }), ConfigurationError)).message, /999.*Upgrade/);
  }
});

test("`schema` renames it, and each schema has its own records", async () => {
  const calls = new Calls();
  for (const schema of ["My-App", "select", "My-App"]) {
    await withRuntime({ store: store(), schema }, () => calls.idempotent("key"));
  }
  equal([await schemas(), calls.runs], [["My-App", "select"], 2]);
});

test("`migrate: false` only verifies", async () => {
  const { message } = await rejection(configure({ store: store(), migrate: false }), ConfigurationError);
  match(message, /onceward migrate/);
  equal(await schemas(), []);
  await (await configure({ store: store() })).close();
  equal(await withRuntime({ store: store(), migrate: false }, () => new Calls().idempotent("key")), "result");
});

test("a schema that holds the application's own tables is refused, and left alone", async () => {
  await query(url, "create table installation (version text); insert into installation values ('beta')");
  await query(url, "create schema mine; create table mine.records (id int)");
  for (const schema of ["public", "mine"]) {
    match((await rejection(configure({ store: store(), schema }), ConfigurationError)).message, /could not be set up/);
  }
  equal(await query(url, "select from pg_tables where schemaname = 'mine'"), [{}]);
});

test("a migration that is cut off leaves nothing behind, and the next start finishes it", async () => {
  const proxy = await FaultProxy.start(url);
  void proxy.loseRequest(/create table/);
  await rejection(configure({ store: store(proxy.url) }), StoreUnavailableError);
  equal(await schemas(), []);
  await (await configure({ store: store(proxy.url) })).close();
  await proxy.close();
});

test("close ends every connection that the runtime opened, after a failed start too", async () => {
  const others = "select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
  const lasting = postgres({ connectionString: url, idleTimeoutMillis: 0 });
  await rejection(configure({ store: lasting, migrate: false }));
  await withRuntime({ store: lasting }, () => new Calls().idempotent("key"));
  ok(await eventually(async () => (await query(url, others)).length === 0));
});

test("a database that cannot be reached fails the start, without showing the password", async () => {
  const proxy = await FaultProxy.start(url);
  const withPassword = proxy.url.replace("postgres@", "postgres:hunter2@");
  const refusal = async (options) => {
    const error = await rejection(configure({ store: postgres(options) }), OncewardError);
    ok(!inspect(error, { depth: 20, showHidden: true }).includes("hunter2"), inspect(error));
    return error.code;
  };
  equal(await refusal({ connectionString: withPassword.replace("/test_", "/none_") }), "STORE_UNAVAILABLE");
  equal(await refusal({ connectionString: withPassword.replace("hunter2", "hunter2#/") }), "STORE_UNAVAILABLE");
  proxy.hang();
  equal(await refusal({ connectionString: withPassword, connectionTimeoutMillis: 100 }), "STORE_UNAVAILABLE");
  await proxy.close();
  equal(await refusal({ connectionString: withPassword }), "STORE_UNAVAILABLE");
});

test("postgres() says what it takes", () => {
  for (const options of [url, new Pool(), { pool: {} }, { pool: undefined }, { pool: new Pool(), max: 1 }]) {
    throws(() => postgres(options as any), ConfigurationError);
  }
});

test.run();
