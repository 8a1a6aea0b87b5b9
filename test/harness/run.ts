/**
 * The test command. `npm test -- <text>...` runs only the files whose path holds one of the texts. `--pgbouncer` and
 * `--newest` run them, by default the behaviour suites, through PgBouncer or on the newest PostgreSQL.
 */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Cluster } from "./cluster.js";
import { query } from "./database.js";
import { startPgBouncer } from "./pgbouncer.js";
import { newestPostgresPrograms } from "./programs.js";
import { runFiles } from "./run-files.js";

const TESTED_FOLDERS = ["test", "cli", "transformer", "runtime", "adapters"];

/** What depends most on the server, and is quick enough to run three times. */
const BEHAVIOUR_SUITES = [
  "test/operations/",
  "test/records/crashes",
  "test/postgres/",
  "test/transactions/transaction.",
  "test/transactions/nesting-model",
  "test/transactions/managed-connection",
  "test/two-phase/context",
  "test/two-phase/records",
  "test/two-phase/recovery",
  "test/http/express",
  "test/production/roles",
];

function findTests(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== "node_modules") return findTests(path);
    return entry.name.endsWith(".test.ts") ? [path] : [];
  });
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { pgbouncer: { type: "boolean" }, newest: { type: "boolean" } },
  });
  const isRerun = values.pgbouncer || values.newest;
  const filters = isRerun && positionals.length === 0 ? BEHAVIOUR_SUITES : positionals;
  const sources = TESTED_FOLDERS.flatMap(findTests);
  const idle = filters.find((filter) => !sources.some((file) => file.includes(filter)));
  if (idle) throw new Error(`No test file matches "${idle}".`);
  const files = sources
    .filter((file) => filters.length === 0 || filters.some((filter) => file.includes(filter)))
    .map((file) => join(".build", file.replace(/\.ts$/, ".js")));

  // Through the environment, so that the clusters which tests start are of that release too.
  if (values.newest) process.env.TEST_POSTGRES_PROGRAMS = newestPostgresPrograms();
  // No test crashes this shared cluster, so it need not flush.
  const cluster = await Cluster.start({ settings: { fsync: "off" } });
  try {
    const pooler = values.pgbouncer ? await startPgBouncer(cluster) : undefined;
    const { url } = pooler ?? cluster;
    const [{ server_version }] = await query(url, "show server_version");
    console.log(`PostgreSQL ${server_version}${pooler ? ", through PgBouncer in transaction mode" : ""}`);
    const env = { ...process.env, DATABASE_URL: undefined, TEST_CLUSTER_URL: url };
    const { passed, failed } = await runFiles(files, env, console.log).finally(pooler?.stop);
    console.log(`\n${passed} passed, ${failed} failed`);
    process.exitCode = failed === 0 ? 0 : 1;
  } finally {
    await cluster.remove();
  }
}

void main();
