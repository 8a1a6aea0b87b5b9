import type { Settlement } from "../records/store.js";
import type { Outcome } from "../transactions/hook.js";
import type { Facts, Guarantee } from "./facts.js";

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
