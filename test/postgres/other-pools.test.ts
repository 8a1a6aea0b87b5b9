import { deepStrictEqual as equal, ok, throws } from "node:assert/strict";
import { EventEmitter } from "node:events";
import * as neon from "@neondatabase/serverless";
import { managedClient, managedConnection, TransactionTimeoutError } from "onceward";
import { postgres } from "onceward/postgres";
import * as pg from "pg";
import { test } from "uvu";
import { query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { Project } from "../harness/project.js";
import { Calls } from "../records/calls.js";
import { withRuntime } from "../stores/stores.js";
import { ledgerDatabase, sql, write } from "../transactions/ledger.js";

const refusal = (message: RegExp) => ({ code: "CONFIGURATION", message });

/** The shape of `pg.native.Client` in pg 8.23, whose addon takes a compiler to install. */
class NativeClient extends EventEmitter {
  native = {};
  namedQueries = {};
  connect() {}
  query() {}
}

function secondCopyOfPg(): typeof pg {
  const project = new Project();
  for (const name of ["pg", "pg-pool"]) project.copyPackage(name);
  return require(project.path("node_modules/pg"));
}

test("a pool or Client of pg-native, of Neon or of an unknown driver is refused by name", () => {
  const clients = { "pg-native": NativeClient, "@neondatabase/serverless": neon.Client, Homemade: class Homemade {} };
  for (const [name, Client] of Object.entries<any>(clients)) {
    throws(() => postgres({ Client }), refusal(new RegExp(name)));
    throws(() => postgres({ pool: new pg.Pool({ Client }) }), refusal(new RegExp(name)));
  }
  throws(() => postgres({ pool: new neon.Pool() as any }), refusal(/@neondatabase\/serverless.*connectionString/));
  throws(() => postgres({ Client: "pg" as any }), refusal(/`Client`/));
  throws(() => postgres({ pool: { options: {} } as any }), refusal(/must be a Pool/));
});

test("pipeline mode is refused on another copy of pg, which would turn every statement away", () => {
  const { Pool, Client } = secondCopyOfPg();
  throws(() => postgres({ pool: new Pool({ pipeline: true }) }), refusal(/`pipeline`.*another copy of pg/));
  throws(() => postgres({ Client, pipeline: true }), refusal(/`pipeline`.*another copy of pg/));
});

async function assertWorks(url: string, store: ReturnType<typeof postgres>): Promise<void> {
  await withRuntime({ store, transactions: { brief: { timeout: "PT1S" } } }, async (runtime) => {
    const calls = new Calls(() => "result");
    equal([await calls.idempotent("key"), await calls.idempotent("key"), calls.runs], ["result", "result", 1]);
    const joined = () =>
      runtime.execute({ scope: "other", key: 1, completion: "join-transaction" }, () => write("one"));
    for (const _ of [1, 2]) await runtime.transaction("default", joined);
    await rejection(
      runtime.transaction("brief", () => sql("select pg_sleep(600)")),
      TransactionTimeoutError,
    );
    const sleeping = "select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    await eventually(async () => (await query(url, sleeping)).length === 0);
    equal((await managedClient().getOrPool().query("select name from entries")).rows, [{ name: "one" }]);
    equal(await managedConnection<any>().getOrPool().selectFrom("entries").select("name").execute(), [{ name: "one" }]);
  });
}

for (const [name, load] of Object.entries({ "a second copy": secondCopyOfPg, "8.16": () => require("pg-oldest") })) {
  test(`a pool from ${name} of pg works, with that copy's defaults`, async () => {
    const url = await ledgerDatabase();
    const { hostname: host, port, pathname, username: user } = new URL(url);
    const { Pool, defaults } = load();
    defaults.database = pathname.slice(1);
    const pool = new Pool({ host, port: Number(port), user });
    await assertWorks(url, postgres({ pool }));
    equal((await query(url, "select from onceward.records")).length, 2);
    await pool.end();
  });
}

test("a `Client` that extends pg's serves every connection", async () => {
  const url = await ledgerDatabase();
  class Routed extends pg.Client {
    constructor(options) {
      super({ ...options, connectionString: options.route.url });
    }
  }
  await assertWorks(url, postgres({ Client: Routed, route: { url } } as any));
  ok((await query(url, "select from onceward.records")).length > 0);
});

for (const options of [{ binary: true }, { maxUses: 1 }, { max: 1 }, { client_encoding: "latin1" }]) {
  test(`pg's option ${JSON.stringify(options)} makes no difference`, async () => {
    const url = await ledgerDatabase();
    await assertWorks(url, postgres({ connectionString: url, ...options }));
  });
}

test.run();
