import { TransactionBoundaryError } from "../errors.js";
import { lookUp } from "../operations/look-up.js";
import { currentFrames } from "../transactions/current-frames.js";
import type { TransactionPolicy } from "../transactions/driver.js";
import { frameOn } from "../transactions/local-transaction.js";
import type { Coordinator } from "../two-phase/coordinator.js";
import type { Branch } from "../two-phase/driver.js";
import type { ContextWith } from "../two-phase/resource-context.js";
import { activeEnvironment } from "./admission.js";

/** A way to reach the open transaction of a policy. Make it once, at any time, and call `get` where you query. */
export interface Managed<Connection, Pooled = Connection> {
  /** The open transaction's connection. Outside a transaction it throws `TransactionBoundaryError`. */
  get(): Connection;
  /** The same inside a transaction, and the pool outside one: for repositories that are used both ways. */
  getOrPool(): Connection | Pooled;
}

/** A way to reach the open resource transaction of a policy. Make it once, at any time. */
export interface ManagedResources<Context> {
  /** Outside a `@ResourceTransaction` of this policy it throws `TransactionBoundaryError`. */
  get(): Context;
}

/** Makes what the application queries through, from a driver's own connection or from the driver itself. */
interface Handles<Connection, Pooled> {
  onConnection(connection: object): Connection;
  onPool(database: object): Pooled;
}

export function managed<Connection, Pooled>(
  name: string | undefined,
  { onConnection, onPool }: Handles<Connection, Pooled>,
): Managed<Connection, Pooled> {
  function find<Outside>(outside: (policy: TransactionPolicy) => Outside): Connection | Outside {
    const policy = lookUp(activeEnvironment().settings, "transactions", name);
    const frame = frameOn(policy.database);
    frame?.assertOpen();
    return frame ? onConnection(frame.transaction.connection) : outside(policy);
  }

  function pool({ name, database }: TransactionPolicy): Pooled {
    // A write through the pool would commit by itself, beside a transaction that seems to cover it.
    if (currentFrames().some(({ transaction }) => transaction.covers(database.identity))) {
      throw new TransactionBoundaryError(
        `The database of policy "${name}" has an open transaction that the policy cannot join: one with another ` +
          "role or search_path, or a @ResourceTransaction. In the latter, use its connection(participant).",
      );
    }
    return onPool(database);
  }

  return { get: () => find(refuse), getOrPool: () => find(pool) };
}

function refuse({ name }: TransactionPolicy): never {
  throw new TransactionBoundaryError(
    `No transaction is open on the database of policy "${name}". Put @JdbcTransaction on the method, or use getOrPool().`,
  );
}

export function managedResources<Handle>(
  policy: string | undefined,
  connect: (branch: Branch) => Handle,
): ManagedResources<ContextWith<Handle>> {
  return {
    get() {
      const { settings, coordinators } = activeEnvironment();
      const { name } = lookUp(settings, "resourceTransactions", policy);
      return (coordinators.get(name) as Coordinator).currentContext(connect);
    },
  };
}
