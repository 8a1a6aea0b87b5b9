/**
 * The test command. `npm test -- <text>...` runs only the files whose path holds one of the texts. These variants can be
 * combined, and by default run the suites that depend on what they change:
 *
 * - `--pgbouncer`: through PgBouncer
 * - `--newest`: on the newest PostgreSQL
 * - `--node <version>`: on that Node
 * - `--peers oldest` or `--peers newest`: with that set of peers
 */
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { stageWithPeers } from "../peers/stage.js";
import { Cluster } from "./cluster.js";
import { query } from "./database.js";
import { startPgBouncer } from "./pgbouncer.js";
import { newestPostgresPrograms, nodeProgram } from "./programs.js";
import { runFiles } from "./run-files.js";
import { BEHAVIOUR_SUITES, VERSION_SUITES } from "./suites.js";

const TESTED_FOLDERS = ["test", "cli", "transformer", "runtime", "adapters"];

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
    options: {
      pgbouncer: { type: "boolean" },
      newest: { type: "boolean" },
      node: { type: "string" },
      peers: { type: "string" },
    },
  });
  const serverSuites = values.pgbouncer || values.newest ? BEHAVIOUR_SUITES : [];
  const suites = values.node || values.peers ? VERSION_SUITES : serverSuites;
  const filters = positionals.length > 0 ? positionals : suites;
  const sources = TESTED_FOLDERS.flatMap(findTests);
  const idle = filters.find((filter) => !sources.some((file) => file.includes(filter)));
  if (idle) throw new Error(`No test file matches "${idle}".`);
  const files = sources
    .filter((file) => filters.length === 0 || filters.some((filter) => file.includes(filter)))
    .map((file) => join(".build", file.replace(/\.ts$/, ".js")));

  const node = values.node ? nodeProgram(values.node) : process.execPath;
  console.log(`Node ${execFileSync(node, ["-p", "process.versions.node"], { encoding: "utf8" }).trim()}`);
  const cwd = values.peers ? stageWithPeers(values.peers, console.log) : undefined;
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
    const { passed, failed } = await runFiles(files, env, console.log, { node, cwd }).finally(pooler?.stop);
    console.log(`\n${passed} passed, ${failed} failed`);
    process.exitCode = failed === 0 ? 0 : 1;
  } finally {
    await cluster.remove();
  }
}

void main();
