import type { MethodPlan } from "../plan/plan.js";
import { missingName } from "./look-up.js";
import type { Settings } from "./settings.js";
import type { OpenStore } from "./store.js";

const completion = (): typeof import("./check-completion.js") => require("./check-completion.js");

/** What a method's annotations need that `settings` lacks, or that the store does, once it is open. */
export function checkMethod(plan: MethodPlan, settings: Settings, store: OpenStore | undefined): string[] {
  const { idempotent, deduplicated, transaction, resourceTransaction } = plan;
  const missing = [
    idempotent?.codec === undefined ? undefined : missingName(settings, "codecs", idempotent.codec),
    deduplicated && missingName(settings, "deduplication", deduplicated.policy),
    transaction && missingName(settings, "transactions", transaction.policy),
    resourceTransaction && missingName(settings, "resourceTransactions", resourceTransaction.policy),
  ];
  const faults = missing.flatMap((fault) => (fault ? [`names ${fault}`] : []));
  const mode = idempotent?.completion ?? settings.idempotency.completionMode;
  const isPlain = !deduplicated && !transaction && !resourceTransaction && mode !== "join-transaction";
  return isPlain ? faults : [...faults, ...completion().checkCompletion(plan, settings, store)];
}
