import type { Settlement } from "../records/store.js";
import type { Outcome } from "../transactions/hook.js";

/** When a key may run again after an attempt that may have had an effect. */
export type Guarantee = "at-least-once" | "at-most-once" | "until-a-commit";

/**
 * How a body ended. A `retryable-result` is an answer that invites a retry, such as HTTP's 503. A `final-error` is
 * recorded like a result, and a `retryable-error` proves that nothing happened.
 */
export type BodyEnding = "result" | "retryable-result" | "final-error" | "retryable-error" | "error";

/** What is known of a run. */
export interface Facts {
  readonly body: BodyEnding;
  /** Whether the key may have passed to another call, which also rolls back every later transaction of this one. */
  readonly isClaimLost: boolean;
  /** How many transactions that began inside the body have committed writes, or may have. */
  readonly innerCommits: number;
  /** Whether one of those ended with its outcome unknown. */
  readonly isInnerInDoubt: boolean;
}

/** Decides what becomes of a record. `surrounding` is how the open transactions that the body used have ended. */
export function fateOf(guarantee: Guarantee, run: Facts, surrounding: Outcome): Settlement["state"] {
  const mayRunAgain = guarantee === "at-least-once" || (guarantee === "until-a-commit" && run.innerCommits === 0);
  const withoutResult = mayRunAgain ? "released" : "unknown";

  if (surrounding === "unknown") return "unknown";
  if (surrounding === "rolled-back") return withoutResult;
  if (run.body === "retryable-result" && mayRunAgain) return "released";
  if (run.body === "result" || run.body === "retryable-result") return run.isClaimLost ? withoutResult : "completed";
  if (run.isInnerInDoubt) return "unknown";
  if (run.body === "retryable-error") return "released";
  return run.body === "final-error" && !run.isClaimLost ? "failed" : withoutResult;
}
