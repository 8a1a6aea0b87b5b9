import { ConfigurationError } from "../errors.js";
import { PURGE_BATCH } from "../records/purge.js";
import type { Inspection } from "../records/store.js";
import type { Environment } from "./environment.js";

/** What `runtime.purge` takes. */
export interface PurgeOptions {
  /** Gets the total so far after each batch. The next batch waits for it, so it can also set the pace. */
  readonly onProgress?: (purged: number) => unknown;
}

export async function purgeAll(environment: Environment, { onProgress }: PurgeOptions): Promise<number> {
  for (let purged = 0; ; ) {
    // Admitted batch by batch, so that `close` need not wait for a long backlog.
    const count = await environment.admit(async () => (await environment.store.purge?.(PURGE_BATCH)) ?? 0);
    purged += count;
    if (count > 0) await onProgress?.(purged);
    if (count < PURGE_BATCH) return purged;
  }
}

/** Runs one of an operator's requests, on a store that can answer them. */
export function inspecting<Result>(
  environment: Environment,
  action: (inspection: Inspection) => Promise<Result>,
): Promise<Result> {
  return environment.admit(() => {
    const { inspection } = environment.store;
    if (!inspection) throw new ConfigurationError(["The store cannot list or count its records."]);
    return action(inspection);
  });
}
