import type { Pool, PoolClient } from "pg";
import type { ResourcePolicyName, TransactionPolicyName } from "../../runtime/annotations/register.js";
import type { Managed } from "../../runtime/lifecycle/managed.js";
import { lazy } from "../../runtime/support/lazy.js";
import type { Kysely, ManagedTransaction } from "./managed-types.js";

/** @internal */
export const handles = lazy((): typeof import("./transactions/handles.js") => require("./transactions/handles.js"));

/**
 * Kysely on the connection of the open `@JdbcTransaction`.
 *
 * @example
 * await managedConnection<Shop>("orders-db").get().insertInto("invoice").values({ order_id }).execute();
 */
export function managedConnection<DB>(policy?: TransactionPolicyName): Managed<Kysely<DB>> {
  return handles().kyselyHandle(policy);
}

/**
 * A pg client on the connection of the open `@JdbcTransaction`, for raw SQL and Drizzle.
 *
 * @example
 * await managedClient("orders-db").get().query("insert into invoice (order_id) values ($1)", [orderId]);
 */
export function managedClient(policy?: TransactionPolicyName): Managed<PoolClient, Pool> {
  return handles().clientHandle(policy);
}

/**
 * The context of the open `@ResourceTransaction`.
 *
 * @example
 * await managedTransaction("inventory-transfer").get().write("source", `transfers/${id}`, "dispatched");
 */
export function managedTransaction(policy?: ResourcePolicyName): ManagedTransaction {
  return handles().resourceHandle(policy);
}
