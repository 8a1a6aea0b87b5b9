import { lazy } from "../support/lazy.js";

const hooks = lazy((): typeof import("./add-callback.js") => require("./add-callback.js"));

/**
 * Runs `action` once the open transaction has committed, outside it and before the outermost call resolves.
 * Callbacks run in order. An error in one is only a process warning, and a crash loses them.
 */
export function afterCommit(action: () => unknown): void {
  hooks().addCallback("afterCommit", "committed", action);
}

/** As `afterCommit`, but once the open transaction has rolled back. Neither runs after a `CommitUnknownError`. */
export function afterRollback(action: () => unknown): void {
  hooks().addCallback("afterRollback", "rolled-back", action);
}
