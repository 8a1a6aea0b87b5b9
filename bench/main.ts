/**
 * `npm run bench -- [--rounds N] [--publish] [suite...]`. With --publish it rewrites the tables in the docs.
 * `npm run bench -- released [--against <built checkout>] [--only <regex>]` races this build against another.
 */
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { Cluster } from "../test/harness/cluster.js";
import { query } from "../test/harness/database.js";
import { markdownTable, publish, publishText } from "./harness/publish.js";
import type { Suite } from "./harness/suite.js";
import { build } from "./suites/build.js";
import { deduplication, hashing } from "./suites/deduplication.js";
import { http } from "./suites/http.js";
import { idempotent } from "./suites/idempotent.js";
import { largeTable } from "./suites/large-table.js";
import { powertools } from "./suites/powertools.js";
import { released } from "./suites/released.js";
import { shapes } from "./suites/shapes.js";
import { transactions } from "./suites/transactions.js";
import { twoPhase } from "./suites/two-phase.js";

/** These have a table in the docs, and run when no suite is named. */
const PUBLISHED_SUITES: Record<string, Suite> = {
  idempotent,
  transactions,
  deduplication,
  hashing,
  "two-phase": twoPhase,
  http,
  powertools,
  shapes,
  "large-table": largeTable,
  build,
};

const SUITES: Record<string, Suite> = { ...PUBLISHED_SUITES, released };

/** Sized as for production. The defaults are for a far smaller machine, and would checkpoint every few seconds. */
const SERVER_SETTINGS = { shared_buffers: "2GB", min_wal_size: "2GB", max_wal_size: "8GB" };
const WAL_SEGMENTS = 128;

/** A server that has run for a while reuses its WAL files. A new one stops to create each, as it first needs it. */
async function createWalSegments({ url }: Cluster): Promise<void> {
  for (let segment = 0; segment < WAL_SEGMENTS; segment++) {
    await query(url, "select pg_logical_emit_message(true, '', ''), pg_switch_wal()");
  }
  await query(url, "checkpoint");
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: {
      rounds: { type: "string", default: "5" },
      publish: { type: "boolean" },
      against: { type: "string" },
      only: { type: "string" },
    },
    allowPositionals: true,
  });
  const names = positionals.length > 0 ? positionals : Object.keys(PUBLISHED_SUITES);
  if (!names.every((name) => name in SUITES)) throw new Error(`The suites are ${Object.keys(SUITES).join(", ")}.`);
  if ((values.against || values.only) && names.some((name) => name !== "released")) {
    throw new Error("--against and --only are for the suite `released` alone.");
  }
  const only = values.only ? new RegExp(values.only, "i") : undefined;

  const cluster = await Cluster.start({ settings: SERVER_SETTINGS });
  try {
    await createWalSegments(cluster);
    const [{ server_version }] = await query(cluster.url, "show server_version");
    const machine =
      `${cpus().length} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, ` +
      `Node ${process.versions.node}, PostgreSQL ${server_version.split(" ")[0]}.`;
    console.log(machine);
    if (values.publish) publishText("machine", machine);
    for (const name of names) {
      const report = await SUITES[name]({ cluster, rounds: Number(values.rounds), against: values.against, only });
      console.log(`\n## ${name}\n\n${markdownTable(report)}`);
      if (values.publish && name in PUBLISHED_SUITES) publish(name, report);
    }
  } finally {
    await cluster.remove();
  }
}

void main();
