import type { Kysely } from "kysely";
import type { ResourcePolicyName } from "../annotations/index.js";
import { activeEnvironment } from "../lifecycle/active.js";
import { lookUp } from "../lifecycle/settings.js";
import { DEFAULT_POLICY } from "../plan/plan.js";
import { commonJsKysely, type KyselyFactory } from "./kysely.js";

/** Text values by key, kept per tenant in each participant. Each key that is touched stays locked until the end. */
export interface KeyValueContext {
  /** The value, as this transaction has left it so far, or undefined. It locks the key, even an absent one. */
  read(participant: string, key: string): Promise<string | undefined>;
  /** Locks the key and sets its value. Others see it once the transaction has committed. */
  write(participant: string, key: string, value: string): Promise<void>;
  /** Locks the key and removes it, if it is there. */
  delete(participant: string, key: string): Promise<void>;
  /** The id that `runtime.resourceTransactions(policy).status` takes. */
  transactionId(): string;
  /** Makes the transaction roll back, and its call reject with `TransactionRolledBackError`. */
  setRollbackOnly(): void;
}

/** What the body of a `@ResourceTransaction` works through. */
export interface ResourceContext extends KeyValueContext {
  /** Kysely on the transaction's connection to a participant, for the application's own tables there. */
  connection<DB>(participant: string): Kysely<DB>;
}

/** A way to reach the open resource transaction of a policy. Make it once, at any time. */
export interface ManagedTransaction<Context = ResourceContext> {
  /** Outside a `@ResourceTransaction` of this policy it throws `TransactionBoundaryError`. */
  get(): Context;
}

/**
 * The context of the open `@ResourceTransaction`.
 *
 * @example
 * await managedTransaction("inventory-transfer").get().write("source", `transfers/${id}`, "dispatched");
 */
export function managedTransaction(policy?: ResourcePolicyName): ManagedTransaction {
  return managedResources(policy, commonJsKysely);
}

export function managedResources<Context>(
  policy: string | undefined,
  kysely: () => KyselyFactory,
): ManagedTransaction<Context> {
  return {
    get(): Context {
      const { settings, coordinators } = activeEnvironment();
      const { name } = lookUp(settings, "resourceTransactions", policy || DEFAULT_POLICY);
      return coordinators.get(name)?.currentContext(kysely) as Context;
    },
  };
}
