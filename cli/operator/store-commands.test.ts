import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { json, onceward, refusal } from "../../test/cli/command.js";
import { freshDatabase, query } from "../../test/harness/database.js";
import { eventually } from "../../test/harness/expect.js";
import { Project } from "../../test/harness/project.js";
import { FaultProxy } from "../../test/harness/proxy.js";
import { withRuntime } from "../../test/stores/stores.js";

const schemas = async (url: string) =>
  (await query(url, "select schemaname from pg_tables where tablename = 'records'")).map((row) => row.schemaname);

async function withRecords(scope: string, count: number): Promise<string> {
  const url = await freshDatabase();
  await withRuntime({ store: postgres({ connectionString: url }) }, (runtime) =>
    Promise.all(Array.from({ length: count }, (_, key) => runtime.execute({ scope, key }, () => "result"))),
  );
  return url;
}

test("only migrate makes the schema, and the flag wins over DATABASE_URL", async () => {
  const [url, other] = await Promise.all([freshDatabase(), freshDatabase()]);
  for (const command of ["status", "unknown", "purge"]) assert.match(await refusal(url, command), "onceward migrate");
  assert.equal(await schemas(url), []);

  const first = await onceward(other, "migrate", "--database-url", url, "--schema", "Once");
  assert.equal(first, { status: 0, stdout: 'The schema "Once" is at version 1.\n', stderr: "" });
  assert.equal(await json(`${url}\n`, "migrate", "--schema", "Once"), { schema: "Once", version: 1 });
  assert.equal([await schemas(url), await schemas(other)], [["Once"], []]);
  assert.is((await onceward(url, "status", "--schema", "Once")).stdout, "No records.\n");
});

test("migrate --sql needs no database, and prints a schema that the runtime accepts", async () => {
  const url = await freshDatabase();
  await query(url, (await onceward(undefined, "migrate", "--sql", "--schema", "billing")).stdout);
  const options = { store: postgres({ connectionString: url }), schema: "billing", migrate: false };
  const { outcome } = await withRuntime(options, (runtime) => runtime.execute({ scope: "s", key: 1 }, () => {}));
  assert.is(outcome, "executed");

  assert.match((await onceward(undefined, "migrate", "--from", "1")).stdout, /^--.*\s*$/);
  assert.match(await refusal(undefined, "migrate", "--from", "99"), "--from must be a version");
  assert.match(await refusal(undefined, "migrate", "--sql", "--schema", 'a"; drop'), "`schema`");
});

test("status prints a table or JSON, on a database that takes no writes", async () => {
  const url = await withRecords("Orders.settle", 1200);
  await query(url, "update onceward.records set started_at = '2026-03-01 12:00Z'");
  await query(url, `alter database ${new URL(url).pathname.slice(1)} set default_transaction_read_only = on`);
  const [scope] = await json(url, "status");
  const { bytes } = scope;
  const oldest = "2026-03-01T12:00:00.000Z";
  assert.equal(scope, { scope: "Orders.settle", running: 0, completed: 1200, failed: 0, unknown: 0, oldest, bytes });
  assert.equal((await onceward(url, "status")).stdout.split("\n"), [
    "SCOPE          RUNNING  COMPLETED  FAILED  UNKNOWN  OLDEST                 BYTES",
    `Orders.settle        0      1,200       0        0  2026-03-01T12:00:00Z  ${bytes.toLocaleString("en")}`,
    "",
  ]);
  assert.equal(await onceward(url, "unknown"), { status: 0, stdout: "No unknown outcomes.\n", stderr: "" });
});

test("purge deletes what has expired, with its progress apart from its result", async () => {
  const url = await withRecords("brief", 1300);
  await query(
    url,
    "update onceward.records set purge_at = now() where id in (select id from onceward.records limit 1200)",
  );
  const { stdout, stderr } = await onceward(url, "purge", "--json");
  assert.equal([stdout, stderr.split("\n")[0]], ['{"purged":1200}\n', "500 so far"]);
  assert.is((await query(url, "select from onceward.records")).length, 100);
  assert.is((await onceward(url, "purge")).stdout, "Expired records purged: 0\n");
});

test("a status that takes long starts no purge", async () => {
  const url = await withRecords("brief", 1);
  await query(url, "update onceward.records set purge_at = now()");
  // This one outlasts the pause before a runtime's first purge.
  const lock = query(url, "begin; lock table onceward.records; select pg_sleep(7); commit");
  await eventually(
    async () =>
      (
        await query(
          url,
          "select from pg_locks where relation = 'onceward.records'::regclass and database = (select oid from pg_database where datname = current_database())",
        )
      )[0],
  );
  assert.is((await onceward(url, "status")).status, 0);
  await lock;
  assert.is((await query(url, "select from onceward.records")).length, 1);
});

test("--config takes the usual shapes of module, and ends although the module keeps a timer", async () => {
  const url = await freshDatabase();
  await onceward(url, "migrate", "--schema", "mine");
  const options = `{ store: postgres({ connectionString: "${url}" }), schema: "mine" }`;
  const [esm, commonJs] = [
    'import { postgres } from "onceward/postgres";',
    'const { postgres } = require("onceward/postgres");',
  ];
  const modules = {
    "named.mjs": `${esm} export const options = ${options}; setInterval(() => {}, 1000);`,
    "function.mjs": `${esm} export default async () => (${options});`,
    "whole.cjs": `${commonJs} module.exports = ${options};`,
    "compiled.cjs": `${commonJs} Object.defineProperty(exports, "__esModule", { value: true }); exports.default = ${options};`,
  };
  const project = new Project({ ...modules, "other.mjs": "export const app = 1;" });
  for (const name of Object.keys(modules)) {
    assert.equal(await json(undefined, "status", "--config", project.path(name)), []);
  }
  assert.match(await refusal(url, "status", "--config", project.path("other.mjs")), "must export");
  assert.match(await refusal(url, "status", "--config", project.path("absent.mjs")), "could not be loaded");
});

test("no mistake prints the password", async () => {
  const proxy = await FaultProxy.start(await freshDatabase());
  proxy.refuse();
  const { host } = new URL(proxy.url);
  const url = `postgres://app:hunter2@${host}/shop`;
  const mistakes = [
    [url, "status"],
    [`app:hunter2@${host}/shop`, "status"],
    [`postgres://${host}/hunter2@${host}/shop`, "status"],
    [`postgres://app:hunter2#@${host}/shop`, "status"],
    [undefined, "status", `--databse-url=${url}`],
    [undefined, "status", url],
    [undefined, url],
    [undefined, "resolve", url, "--release"],
  ];
  for (const [variable, ...args] of mistakes)
    assert.not.match(await refusal(variable, ...(args as string[])), "hunter2");
  assert.match(await refusal(undefined, "status"), "--database-url, DATABASE_URL or --config");
  await proxy.close();
});

test.run();
