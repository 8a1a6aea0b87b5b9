import { deepStrictEqual as equal, match, ok } from "node:assert/strict";
import { Client } from "pg";
import { test } from "uvu";
import { freshDatabase, query } from "../../../test/harness/database.js";
import { eventually, rejection } from "../../../test/harness/expect.js";
import { Project } from "../../../test/harness/project.js";
import { releasedBuild } from "../../../test/harness/released.js";
import { schemaOnlyCopy } from "../../../test/harness/schema-only-copy.js";
import type { Server } from "../connection/server.js";
import { postgres } from "../index.js";
import { MIGRATIONS, type Migration, migrationSql } from "./index.js";
import { migrate } from "./migrate.js";

/** Each fails if it is applied twice. */
const addTable: Migration = (schema) => `create table ${schema}.made_up (id integer);`;
const addColumn: Migration = (schema) => `alter table ${schema}.records add column made_up text;`;
const ONE = [...MIGRATIONS, addTable];
const BOTH = [...ONE, addColumn];
const ALL_APPLIED = { version: 1, additions: BOTH.length - 1, tables: 1, columns: 1 };

let url: string;
test.before.each(async () => {
  url = await freshDatabase();
});

/** Starts as a build that knows `migrations` would. */
async function start(migrations: readonly Migration[], mayChange = true): Promise<void> {
  const server = postgres({ connectionString: url }) as unknown as Server;
  await server.connect();
  await migrate(server, { name: "onceward", migrate: mayChange }, migrations).finally(() => server.close());
}

async function state(): Promise<object> {
  const text = `select version, (to_jsonb(installation) ->> 'additions')::int as additions,
    (select count(*)::int from pg_tables where tablename = 'made_up') as tables,
    (select count(*)::int from pg_attribute where attname = 'made_up') as columns from onceward.installation`;
  return (await query(url, text))[0];
}

/** Takes the lock that a long report or a pg_dump holds. The result frees it. */
async function keepRecordsInUse(): Promise<() => Promise<void>> {
  const reader = new Client({ connectionString: url });
  await reader.connect();
  await reader.query("begin; select from onceward.records");
  return () => reader.end();
}

const locks = (condition: string) =>
  `select from pg_locks where database = (select oid from pg_database where datname = current_database()) and ${condition}`;
const TABLE_WAITS = locks("locktype = 'relation' and not granted");
const isWaitingForTable = async () => (await query(url, TABLE_WAITS)).length > 0;

for (const [name, before] of Object.entries({ "no schema": [], "this build's": MIGRATIONS, "an addition": ONE })) {
  test(`builds that race from ${name} apply each addition once, and \`version\` stays 1`, async () => {
    if (before.length > 0) await start(before);
    await Promise.all([BOTH, ONE, BOTH, MIGRATIONS, BOTH, ONE].map((migrations) => start(migrations)));
    equal(await state(), ALL_APPLIED);
  });
}

test("the scripts from each version to the next do the same", async () => {
  for (const [from, migrations] of [
    [0, MIGRATIONS],
    [MIGRATIONS.length, ONE],
    [ONE.length, BOTH],
  ] as const) {
    match((await rejection(start(BOTH, false))).message, new RegExp(`version ${from}, .* needs ${BOTH.length}`));
    await query(url, migrationSql("onceward", from, migrations));
  }
  await start(BOTH, false);
  equal(await state(), ALL_APPLIED);
});

test("a build that knows fewer additions starts and changes nothing, and so does the released one", async () => {
  await start(BOTH);
  for (const mayChange of [true, false]) for (const known of [MIGRATIONS, ONE]) await start(known, mayChange);

  const app = `const { configure } = require("onceward");
    const { postgres } = require("onceward/postgres");
    configure({ store: postgres({ connectionString: process.argv[2] }) }).then(async (runtime) => {
      for (const value of ["first", "second"]) console.log((await runtime.execute({ scope: "old", key: 1 }, () => value)).value);
      await runtime.close();
    });`;
  const released = new Project({ "app.js": app }, { onceward: await releasedBuild() });
  equal(await released.node("app.js", url), { status: 0, output: "first\nfirst\n" });
  equal(await state(), ALL_APPLIED);
});

test("a copy of the schema without its data knows its additions, whichever build starts on it first", async () => {
  await start(ONE);
  const original = url;
  for (const first of [MIGRATIONS, BOTH]) {
    url = await schemaOnlyCopy(original);
    await start(first);
    await start(BOTH);
    equal(await state(), ALL_APPLIED);
  }
});

test("an addition that cannot get its lock lets traffic through, and succeeds once the lock is free", async () => {
  await start(MIGRATIONS);
  const free = await keepRecordsInUse();
  const starts = Promise.all([1, 2, 3, 4, 5, 6].map(() => start(BOTH)));
  await eventually(isWaitingForTable);
  await query(url, "delete from onceward.records");

  // However many processes want to migrate, there are pauses in which none of them stands in the way.
  const othersWait = `${locks("locktype = 'advisory' and not granted")} and not exists (${TABLE_WAITS})
    and exists (select from pg_stat_activity where datname = current_database() and state like '%(aborted)')`;
  await eventually(async () => (await query(url, othersWait)).length > 0);
  await free();
  await starts;
  equal(await state(), ALL_APPLIED);
});

test("if the lock never comes free, the start fails with nothing changed", async () => {
  await start(MIGRATIONS);
  const before = await state();
  const free = await keepRecordsInUse();
  const { code, message } = await rejection(start(BOTH));
  equal(code, "STORE_UNAVAILABLE");
  match(message, /keeps its tables in use\. Nothing was changed/);
  equal(await state(), before);
  ok(!(await isWaitingForTable()));
  await free();
});

test("an addition that fails takes the others with it", async () => {
  await start(MIGRATIONS);
  const before = await state();
  match((await rejection(start([...ONE, () => "select 1 / 0;"]))).message, /could not be set up: division by zero/);
  equal(await state(), before);
});

test.run();
