import { missingName, type Settings } from "../lifecycle/settings.js";
import type { MethodPlan } from "../plan/plan.js";

/** What a method's annotations need that `settings` lacks. */
export function checkMethod(plan: MethodPlan, settings: Settings): string[] {
  const { idempotent, deduplicated, transaction, resourceTransaction } = plan;
  const faults = [
    idempotent?.codec === undefined ? undefined : missingName(settings, "codecs", idempotent.codec),
    deduplicated && missingName(settings, "deduplication", deduplicated.policy),
    transaction && missingName(settings, "transactions", transaction.policy),
    resourceTransaction && missingName(settings, "resourceTransactions", resourceTransaction.policy),
  ].flatMap((fault) => (fault ? [`names ${fault}`] : []));

  if (
    resourceTransaction &&
    deduplicated &&
    settings.deduplication.get(deduplicated.policy)?.effects === "transactional"
  ) {
    faults.push(
      `has @ResourceTransaction, but its policy "${deduplicated.policy}" has effects: "transactional", which needs a ` +
        '@JdbcTransaction. Use effects: "external": the record follows the decision.',
    );
  }
  return faults;
}
