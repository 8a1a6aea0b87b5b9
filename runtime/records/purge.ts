import { performance } from "node:perf_hooks";
import { BackgroundJob } from "../support/background-job.js";
import type { Purge } from "./store.js";

export const PURGE_BATCH = 500;

const IDLE_PAUSE_MS = 5000;
/** Behind a backlog the purge rests seven times as long as it works, so it slows down when the database is busy. */
const REST_PER_WORK = 7;

export function startPurge(purge: Purge): BackgroundJob {
  let lastWork = 0;
  return new BackgroundJob("The purge of expired records", IDLE_PAUSE_MS, async () => {
    const startedAt = performance.now();
    const hasBacklog = (await purge(PURGE_BATCH)) === PURGE_BATCH;
    const work = performance.now() - startedAt;
    // One long batch may only mean that this process was frozen meanwhile.
    const rest = Math.min(work, lastWork) * REST_PER_WORK;
    lastWork = work;
    return hasBacklog ? rest : IDLE_PAUSE_MS;
  });
}
