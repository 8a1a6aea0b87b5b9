import { performance } from "node:perf_hooks";
import { StoreUnavailableError } from "../../../runtime/errors.js";
import { backoff, sleep } from "../../../runtime/support/time.js";
import { LOCK_NOT_AVAILABLE, sqlState } from "../sql/sql-state.js";
import { PATIENCE_MS } from "./session.js";

/** How long one of the runtime's statements waits for a lock. Its own hold theirs only for the length of a flush. */
export const LOCK_WAIT_MS = 500;

/** For a statement that passes over a locked row, and so gets no error from the server. */
export class LockedRecordError extends StoreUnavailableError {
  constructor() {
    super("Another transaction keeps the record locked.");
    this.name = "StoreUnavailableError";
  }
}

/** Whether one of the runtime's statements failed because it met a lock. */
export function metLock(error: unknown): boolean {
  return error instanceof LockedRecordError || sqlState((error as Error).cause) === LOCK_NOT_AVAILABLE;
}

/** Repeats `attempt` while it meets a lock, for as long as one would wait for a reply. It holds no connection between. */
export async function untilUnlocked<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let attempts = 0; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!metLock(error) || performance.now() > deadline) throw error;
    }
    await sleep(backoff(attempts));
  }
}
