/**
 * The ESM face of the CommonJS package. Kysely 0.28 has separate ESM and CommonJS builds, so the exports that hand one
 * out are restated here on the build that an ESM application imports.
 */

import { handles } from "./adapters/postgres/managed.js";
import type { KyselyFactory, KyselyModule } from "./adapters/postgres/transactions/kysely.js";
import { configure as configureRuntime } from "./index.js";
import type { Managed, ManagedTransaction, ResourcePolicyName, TransactionPolicyName } from "./types.js";
import type { Kysely, ResourceContext } from "./types.mjs";

export * from "./index.js";
export type { ResourceContext };

let esmKysely: KyselyFactory | undefined;
const kysely = (): KyselyFactory => esmKysely ?? handles().commonJsKysely();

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
