/**
 * The ESM face of the CommonJS package. Kysely 0.28 has separate ESM and CommonJS builds, so the exports that hand one
 * out are restated here on the build that an ESM application imports.
 */

// biome-ignore lint/suspicious/noTsIgnore: in this form it reaches the declarations, where Kysely may not be installed
/** @ts-ignore */
import type { Kysely } from "kysely";
import { handles } from "./adapters/postgres/managed.js";
import type { KyselyFactory, KyselyModule } from "./adapters/postgres/transactions/kysely.js";
import { configure as configureRuntime } from "./index.js";
import type { KeyValueContext } from "./runtime/two-phase/resource-context.js";
import type { Managed, ManagedTransaction, ResourcePolicyName, TransactionPolicyName } from "./types.js";

export * from "./index.js";

let esmKysely: KyselyFactory | undefined;
const kysely = (): KyselyFactory => esmKysely ?? handles().commonJsKysely();

/** What the body of a `@ResourceTransaction` works through. */
export interface ResourceContext extends KeyValueContext {
  /** Kysely on the transaction's connection to a participant, for the application's own tables there. */
  connection<DB>(participant: string): Kysely<DB>;
}

export const configure: typeof configureRuntime = async (options) => {
  const { store, transactions, resourceTransactions } = Object(options);
  const hasTransactions = "connectionFor" in Object(store) || transactions || resourceTransactions;
  try {
    // Now, since `get()` cannot await an import.
    if (hasTransactions) esmKysely ??= handles().kyselyFactory((await import("kysely")) as unknown as KyselyModule);
  } catch {
    // Kysely is optional, which a bundler learns from this `try`. `managedConnection` says when it is missing.
  }
  return await configureRuntime(options);
};

/** Kysely on the connection of the open `@JdbcTransaction`. */
export function managedConnection<DB>(policy?: TransactionPolicyName): Managed<Kysely<DB>> {
  return handles().kyselyHandle(policy, kysely);
}

/** The context of the open `@ResourceTransaction`. */
export function managedTransaction(policy?: ResourcePolicyName): ManagedTransaction<ResourceContext> {
  return handles().resourceHandle(policy, kysely);
}
