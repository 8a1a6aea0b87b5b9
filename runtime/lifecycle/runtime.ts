import type { DeduplicationPolicyName, ResourcePolicyName, TransactionPolicyName } from "../annotations/index.js";
import { bindMethod } from "../operations/bind-method.js";
import { type ExecuteOptions, type Execution, execute } from "../operations/execute.js";
import { Deduplication } from "../operations/reconciliation.js";
import { DEFAULT_POLICY } from "../plan/plan.js";
import { type PurgeOptions, purgeAll } from "../records/purge.js";
import type { ScopeStatus } from "../records/store.js";
import type { Coordinator } from "../two-phase/coordinator.js";
import type { ResourceTransactions } from "../two-phase/resource-transactions.js";
import { admit, type Environment } from "./active.js";
import { lookUp } from "./settings.js";
import { admitTraced } from "./tracing.js";

/** What `configure` gives: the annotations' engine for plain functions, the operator's tools, and `close`. */
export class Runtime {
  readonly #environment: Environment;
  readonly #shutDown: () => Promise<void>;
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(environment: Environment, shutDown: () => Promise<void>) {
    this.#environment = environment;
    this.#shutDown = shutDown;
  }

  /**
   * `@Idempotent` for a plain function.
   *
   * @example
   * const { outcome, value } = await runtime.execute({ scope: "welcome-mail", key: user.id }, () => send(user));
   */
  execute<Value>(options: ExecuteOptions, action: () => Value | PromiseLike<Value>): Promise<Execution<Value>> {
    return admitTraced(String(options?.scope), this.#environment, (environment) =>
      execute(environment, options, action),
    );
  }

  /** `@JdbcTransaction` for a plain function. */
  transaction<Value>(policy: TransactionPolicyName, action: () => Value | PromiseLike<Value>): Promise<Value> {
    const plan = { transaction: { policy: policy || DEFAULT_POLICY } };
    return admitTraced(
      `transaction ${plan.transaction.policy}`,
      this.#environment,
      (environment) => bindMethod(environment, plan)(undefined, async () => await action()) as Promise<Value>,
    );
  }

  /** The records of a `@Deduplicated` policy, and the means to settle unknown outcomes. */
  deduplication(policy?: DeduplicationPolicyName): Deduplication {
    const { settings } = this.#environment;
    return new Deduplication(this.#environment, lookUp(settings, "deduplication", policy || DEFAULT_POLICY));
  }

  /** The transactions of a `@ResourceTransaction` policy, and their recovery. */
  resourceTransactions(policy?: ResourcePolicyName): ResourceTransactions {
    const { settings, coordinators } = this.#environment;
    const { name } = lookUp(settings, "resourceTransactions", policy || DEFAULT_POLICY);
    return (coordinators.get(name) as Coordinator).operations(this.#environment);
  }

  /** Counts every tenant's records, by scope. It reads the whole table, so it is for people, not for a health check. */
  status(): Promise<ScopeStatus[]> {
    return admit(this.#environment, ({ engine }) => engine.store.summarize());
  }

  /** Deletes the expired records now, without the pauses of the background purge, and counts them. */
  purge(options: PurgeOptions = {}): Promise<number> {
    // Admitted batch by batch, so that `close` need not wait for a long backlog.
    return purgeAll((limit) => admit(this.#environment, ({ engine }) => engine.store.purge(limit)), options);
  }

  /** @internal */
  get environment(): Environment {
    return this.#environment;
  }

  /** Refuses new calls, lets running ones finish, then closes what the runtime opened. `configure` may follow. */
  close(): Promise<void> {
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }
}
