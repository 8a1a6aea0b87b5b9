import type { Kysely } from "kysely";
import type { Pool, PoolClient } from "pg";
import type { TransactionPolicyName } from "../annotations/index.js";
import { currentContext } from "../context/context.js";
import { TransactionBoundaryError } from "../errors.js";
import { activeEnvironment } from "../lifecycle/active.js";
import { lookUp } from "../lifecycle/settings.js";
import { DEFAULT_POLICY } from "../plan/plan.js";
import type { Database } from "./database.js";
import { guardedClient } from "./guarded-client.js";
import type { GuardedConnection } from "./guarded-connection.js";
import { commonJsKysely, type KyselyFactory } from "./kysely.js";
import { LocalTransaction } from "./local-transaction.js";

/** A way to reach the open transaction of a policy. Make it once, at any time, and call `get` where you query. */
export interface Managed<Connection, Pooled = Connection> {
  /** The open transaction's connection. Outside a transaction it throws `TransactionBoundaryError`. */
  get(): Connection;
  /** The same inside a transaction, and the pool outside one: for repositories that are used both ways. */
  getOrPool(): Connection | Pooled;
}

/**
 * Kysely on the connection of the open `@JdbcTransaction`.
 *
 * @example
 * const connections = managedConnection<Shop>("orders-db");
 * await connections.get().insertInto("invoice").values({ order_id }).execute();
 */
export function managedConnection<DB>(policy?: TransactionPolicyName): Managed<Kysely<DB>> {
  return managedKysely(policy, commonJsKysely);
}

/**
 * A pg client on the connection of the open `@JdbcTransaction`, for raw SQL and Drizzle.
 *
 * @example
 * await managedClient("orders-db").get().query("insert into invoice (order_id) values ($1)", [orderId]);
 */
export function managedClient(policy?: TransactionPolicyName): Managed<PoolClient, Pool> {
  return managed(
    policy,
    (connection) => connection.handle(guardedClient),
    (database) => database.pool,
  );
}

export function managedKysely<Instance>(policy: string | undefined, factory: () => KyselyFactory): Managed<Instance> {
  return managed(
    policy,
    (connection) => connection.handle(factory().onConnection) as Instance,
    (database) => factory().onPool(database) as Instance,
  );
}

function managed<Connection, Pooled>(
  policy: string | undefined,
  onConnection: (connection: GuardedConnection) => Connection,
  onPool: (database: Database) => Pooled,
): Managed<Connection, Pooled> {
  const name = policy || DEFAULT_POLICY;

  function find<Outside>(outside: (database: Database) => Outside): Connection | Outside {
    const { database } = lookUp(activeEnvironment().settings, "transactions", name);
    const frame = LocalTransaction.frameOn(database);
    frame?.assertOpen();
    return frame ? onConnection(frame.transaction.connection) : outside(database);
  }

  function refuse(): never {
    throw new TransactionBoundaryError(
      `No transaction is open on the database of policy "${name}". Put @JdbcTransaction on the method, or use getOrPool().`,
    );
  }

  function pool(database: Database): Pooled {
    // A write through the pool would commit by itself, beside a transaction that seems to cover it.
    if (currentContext().frame?.nearest((transaction) => transaction.covers(database))) {
      throw new TransactionBoundaryError(
        `The database of policy "${name}" has an open transaction that the policy cannot join: one with another ` +
          "role or search_path, or a @ResourceTransaction. In the latter, use its connection(participant).",
      );
    }
    return onPool(database);
  }

  return { get: () => find(refuse), getOrPool: () => find(pool) };
}
