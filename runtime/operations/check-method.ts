import type { MethodPlan } from "../plan/plan.js";
import { missingName } from "./look-up.js";
import type { Settings } from "./settings.js";
import type { OpenStore } from "./store.js";

/** What a method's annotations need that `settings` lacks, or that the store does, once it is open. */
export function checkMethod(plan: MethodPlan, settings: Settings, store: OpenStore | undefined): string[] {
  const { idempotent, deduplicated, transaction, resourceTransaction } = plan;
  const missing = [
    idempotent?.codec === undefined ? undefined : missingName(settings, "codecs", idempotent.codec),
    deduplicated && missingName(settings, "deduplication", deduplicated.policy),
    transaction && missingName(settings, "transactions", transaction.policy),
    resourceTransaction && missingName(settings, "resourceTransactions", resourceTransaction.policy),
  ];
  const isTransactional = deduplicated && settings.deduplication.get(deduplicated.policy)?.effects === "transactional";
  const mode = idempotent && !resourceTransaction && (idempotent.completion ?? settings.idempotency.completionMode);
  const faults = missing.flatMap((fault) => (fault ? [`names ${fault}`] : []));

  if (resourceTransaction && isTransactional) {
    faults.push(
      `has @ResourceTransaction, but its policy "${deduplicated.policy}" has effects: "transactional", which needs a ` +
        '@JdbcTransaction. Use effects: "external": the record follows the decision.',
    );
  }
  const lacks = (ability: string): number => faults.push(`needs a store that can ${ability}, as postgres() can.`);
  if (!store) return faults;
  const mustJoin = isTransactional || mode === "join-transaction";
  const own = transaction && settings.transactions.get(transaction.policy);
  if (mustJoin && !store.joined) lacks("write its record in a transaction");
  else if (
    own &&
    !own.readOnly &&
    (mustJoin || (idempotent && !mode)) &&
    own.database.identity !== store.joined?.database.identity
  ) {
    const fix = deduplicated ? 'effects: "external"' : 'completion: "autonomous"';
    faults.push(
      `would not be exactly once: its record cannot join the transaction of policy "${own.name}", which is not on the ` +
        `store's database. Keep the store there, or say ${fix} to accept what a crash between the two commits does.`,
    );
  }
  if (deduplicated && !store.inspection) lacks("list and settle unknown outcomes");
  if (resourceTransaction && (idempotent || deduplicated) && !store.twoPhase) lacks("follow a two-phase decision");
  return faults;
}
