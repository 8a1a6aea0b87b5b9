import { performance } from "node:perf_hooks";
import { BackgroundJob } from "../support/background-job.js";
import type { RecordStore } from "./store.js";

const PURGE_BATCH = 500;

const IDLE_PAUSE_MS = 5000;
/** Behind a backlog the purge rests seven times as long as it works, so it slows down when the database is busy. */
const REST_PER_WORK = 7;

export function startPurge(store: RecordStore): BackgroundJob {
  let lastWork = 0;
  return new BackgroundJob("The purge of expired records", IDLE_PAUSE_MS, async () => {
    const startedAt = performance.now();
    const hasBacklog = (await store.purge(PURGE_BATCH)) === PURGE_BATCH;
    const work = performance.now() - startedAt;
    // One long batch may only mean that this process was frozen meanwhile.
    const rest = Math.min(work, lastWork) * REST_PER_WORK;
    lastWork = work;
    return hasBacklog ? rest : IDLE_PAUSE_MS;
  });
}

/** What `runtime.purge` takes. */
export interface PurgeOptions {
  /** Gets the total so far after each batch. The next batch waits for it, so it can also set the pace. */
  readonly onProgress?: (purged: number) => unknown;
}

export async function purgeAll(purgeBatch: RecordStore["purge"], { onProgress }: PurgeOptions): Promise<number> {
  for (let purged = 0; ; ) {
    const count = await purgeBatch(PURGE_BATCH);
    purged += count;
    if (count > 0) await onProgress?.(purged);
    if (count < PURGE_BATCH) return purged;
  }
}
