import type { DeduplicationPolicyName, ResourcePolicyName, TransactionPolicyName } from "../annotations/register.js";
import type { ExecuteOptions, Execution } from "../operations/execute.js";
import type { PurgeOptions } from "../operations/maintenance.js";
import type { Deduplication } from "../operations/reconciliation.js";
import type { ScopeStatus } from "../records/store.js";
import type { ResourceTransactions } from "../two-phase/resource-transactions.js";

/** What `configure` gives: the annotations' engine for plain functions, the operator's tools, and `close`. */
export interface Runtime {
  /**
   * `@Idempotent` for a plain function.
   *
   * @example
   * const { outcome, value } = await runtime.execute({ scope: "welcome-mail", key: user.id }, () => send(user));
   */
  execute<Value>(options: ExecuteOptions, action: () => Value | PromiseLike<Value>): Promise<Execution<Value>>;
  /** `@JdbcTransaction` for a plain function. */
  transaction<Value>(policy: TransactionPolicyName, action: () => Value | PromiseLike<Value>): Promise<Value>;
  /** The records of a `@Deduplicated` policy, and the means to settle unknown outcomes. */
  deduplication(policy?: DeduplicationPolicyName): Deduplication;
  /** The transactions of a `@ResourceTransaction` policy, and their recovery. */
  resourceTransactions(policy?: ResourcePolicyName): ResourceTransactions;
  /** Counts every tenant's records, by scope. It reads the whole table, so it is for people, not for a health check. */
  status(): Promise<ScopeStatus[]>;
  /** Deletes the expired records now, without the pauses of the background purge, and counts them. */
  purge(options?: PurgeOptions): Promise<number>;
  /** Refuses new calls, lets running ones finish, then closes what the runtime opened. `configure` may follow. */
  close(): Promise<void>;
}
