import type { MethodPlan } from "../plan/plan.js";
import type { Settings } from "./settings.js";
import type { OpenStore } from "./store.js";

/** Why a method's record could not be written as its annotations promise. */
export function checkCompletion(plan: MethodPlan, settings: Settings, store: OpenStore | undefined): string[] {
  const { idempotent, deduplicated, transaction, resourceTransaction } = plan;
  const isTransactional = deduplicated && settings.deduplication.get(deduplicated.policy)?.effects === "transactional";
  const mode = idempotent && !resourceTransaction && (idempotent.completion ?? settings.idempotency.completionMode);
  const faults: string[] = [];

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
