import { currentContext, runIn } from "../context/context.js";
import { InvalidArgumentError, TransactionBoundaryError } from "../errors.js";
import { messageOf, warn } from "../support/warn.js";
import type { Ending, Frame } from "./frame.js";

/**
 * Runs `action` once the open transaction has committed, outside it and before the outermost call resolves.
 * Callbacks run in order. An error in one is only a process warning, and a crash loses them.
 */
export function afterCommit(action: () => unknown): void {
  register("afterCommit", "committed", action);
}

/** As `afterCommit`, but once the open transaction has rolled back. Neither runs after a `CommitUnknownError`. */
export function afterRollback(action: () => unknown): void {
  register("afterRollback", "rolled-back", action);
}

function register(name: string, outcome: Ending["outcome"], action: () => unknown): void {
  if (typeof action !== "function") throw new InvalidArgumentError(`${name} takes a function, to call later.`);
  const context = currentContext();
  if (!context.frame) throw new TransactionBoundaryError(`${name} was called outside a transaction.`);
  context.frame.use();
  context.frame.callbacks.push({ on: [outcome], context, action });
}

export async function runCallbacks(root: Frame, { outcome }: Ending): Promise<void> {
  for (const { on, context, action } of root.callbacks.splice(0)) {
    if (!on.includes(outcome)) continue;
    try {
      await runIn({ ...context, frame: root.outer, isCallback: true }, action);
    } catch (error) {
      warn("ONCEWARD_CALLBACK_FAILED", `A callback threw after its transaction ${outcome}: ${messageOf(error)}`, error);
    }
  }
}
