/**
 * The ESM face of the CommonJS runtime, which holds the one copy of all state. Kysely 0.28 has separate ESM and
 * CommonJS builds, so the exports that hand one out are restated here on the build that an ESM application imports.
 */
import type { Kysely } from "kysely";
import type { ResourcePolicyName, TransactionPolicyName } from "./runtime/annotations/index.js";
import { configure as configureRuntime } from "./runtime/lifecycle/configure.js";
import type { OncewardOptions } from "./runtime/lifecycle/options.js";
import type { Runtime } from "./runtime/lifecycle/runtime.js";
import { commonJsKysely, type KyselyFactory, type KyselyModule, kyselyFactory } from "./runtime/transactions/kysely.js";
import { type Managed, managedKysely } from "./runtime/transactions/managed-connection.js";
import {
  type KeyValueContext,
  type ManagedTransaction,
  managedResources,
} from "./runtime/transactions/managed-transaction.js";

export * from "./index.js";

let esmKysely: KyselyFactory | undefined;
const kysely = (): KyselyFactory => esmKysely ?? commonJsKysely();

/** What the body of a `@ResourceTransaction` works through. */
export interface ResourceContext extends KeyValueContext {
  /** Kysely on the transaction's connection to a participant, for the application's own tables there. */
  connection<DB>(participant: string): Kysely<DB>;
}

/**
 * Starts the runtime: checks the options and every loaded method against them, and creates or upgrades the schema.
 * One runtime is active at a time.
 *
 * @example
 * const runtime = await configure({ store: postgres({ connectionString }) });
 * // On shutdown, once your server has stopped:
 * await runtime.close();
 */
export async function configure(options: OncewardOptions): Promise<Runtime> {
  // Loaded here, not above: it takes longer than the whole runtime, and nothing can ask for it before now.
  esmKysely ??= kyselyFactory((await import("kysely")) as unknown as KyselyModule);
  return await configureRuntime(options);
}

/**
 * Kysely on the connection of the open `@JdbcTransaction`.
 *
 * @example
 * const connections = managedConnection<Shop>("orders-db");
 * await connections.get().insertInto("invoice").values({ order_id }).execute();
 */
export function managedConnection<DB>(policy?: TransactionPolicyName): Managed<Kysely<DB>> {
  return managedKysely(policy, kysely);
}

/**
 * The context of the open `@ResourceTransaction`.
 *
 * @example
 * await managedTransaction("inventory-transfer").get().write("source", `transfers/${id}`, "dispatched");
 */
export function managedTransaction(policy?: ResourcePolicyName): ManagedTransaction<ResourceContext> {
  return managedResources(policy, kysely);
}
