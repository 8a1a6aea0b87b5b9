/** The test command. `npm test -- <text>...` runs only the files whose path holds one of the texts. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Cluster } from "./cluster.js";
import { runFiles } from "./run-files.js";

const TESTED_FOLDERS = ["fixtures", "cli", "transformer", "runtime", "testing", "docs", "chaos"];

function findTests(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== "node_modules") return findTests(path);
    return entry.name.endsWith(".test.ts") ? [path] : [];
  });
}

async function main(filters: string[]): Promise<void> {
  const present = readdirSync(".");
  const files = TESTED_FOLDERS.filter((folder) => present.includes(folder))
    .flatMap(findTests)
    .filter((file) => filters.length === 0 || filters.some((filter) => file.includes(filter)))
    .map((file) => join(".build", file.replace(/\.ts$/, ".js")));

  // No test crashes this shared cluster, so it need not flush.
  const cluster = await Cluster.start({ settings: { fsync: "off" } });
  try {
    const env = { ...process.env, DATABASE_URL: undefined, TEST_CLUSTER_URL: cluster.url };
    const { passed, failed } = await runFiles(files, env, console.log);
    console.log(`\n${passed} passed, ${failed} failed`);
    process.exitCode = failed === 0 ? 0 : 1;
  } finally {
    await cluster.remove();
  }
}

void main(process.argv.slice(2));
