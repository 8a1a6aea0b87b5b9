import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { PGlite } from "@electric-sql/pglite";
import { withoutAlarms } from "./without-alarms.js";

/** Creates the files beside their place and then moves them, so that a crash cannot leave half a cluster to open. */
export async function createCluster(dataDir: string): Promise<void> {
  if (existsSync(dataDir)) return;
  const unfinished = `${dataDir}.new`;
  await rm(unfinished, { recursive: true, force: true });
  await (await PGlite.create({ dataDir: unfinished, extensions: { withoutAlarms } })).close();
  await rename(unfinished, dataDir);
}
