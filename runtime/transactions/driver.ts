import type { Transaction } from "./transaction.js";

/** An SQL isolation level. */
export type Isolation = "read committed" | "repeatable read" | "serializable";

/** Inside an open transaction: share it, take a savepoint or start another. `"mandatory"` requires an open one. */
export type Nesting = "join" | "savepoint" | "new" | "mandatory";

/** A `transactions` policy, checked and with its defaults. */
export interface TransactionPolicy {
  readonly name: string;
  readonly database: Driver;
  /** Undefined leaves it to the server. */
  readonly isolation: Isolation | undefined;
  readonly readOnly: boolean;
  readonly timeout: number;
  readonly retries: number;
  readonly nesting: Nesting;
}

/** What a database must do to have managed transactions. Its fields are known once it has connected. */
export interface Driver {
  /** Equal for objects that reach the same database. */
  readonly identity: string;
  /** Whatever changes the meaning of a statement, such as the role. A policy joins no transaction that has another. */
  readonly profile: string;
  readonly defaultIsolation: Isolation;
  /** Does nothing if it is connected. */
  connect(): Promise<void>;
  /** Closes what was opened. It can connect again. */
  close(): Promise<void>;
  /** Sends nothing yet. */
  connectionFor(transaction: Transaction, policy: TransactionPolicy): Connection;
  /** Throws if waiting for a connection here would mean waiting for the caller's own transaction. */
  assertSpareConnection(): void;
  /** Throws if so many calls wait for a connection that another would be refused. That spares the call's memory. */
  assertNotOverloaded?(): void;
  /** Whether running the transaction again may cure the error, as after a serialization failure or a deadlock. */
  isConflict(error: unknown): boolean;
  /** Whether the error is one of those, a time-out or a lost connection, however it has been wrapped. */
  isTransient(error: unknown): boolean;
}

/** One transaction's connection. How the application queries through it, and how that is guarded, is the driver's own. */
export interface Connection {
  /** Whether the application has sent anything. */
  readonly isUsed: boolean;
  /** Whether it has been given back. */
  readonly isEnded: boolean;
  /** The error that left the transaction unable to go on, until a rollback to a savepoint clears it. */
  readonly failure: Error | undefined;
  /** Does nothing if the transaction has begun, as it may have with a joined claim. */
  begin(): Promise<void>;
  savepoint(): Promise<Savepoint>;
  /** Commits, and gives the connection back. Unless it throws `CommitUnknownError`, nothing was committed. */
  commit(): Promise<void>;
  /** Drops what is still queued, and gives the connection back. Never rejects. */
  rollback(): Promise<void>;
  /** Ends the connection at once, and with it any statement and the transaction. */
  interrupt(reason: Error): void;
  /** Rejects if the connection has ended unnoticed, as it may have while this process stalled. */
  confirm(): Promise<unknown> | undefined;
  /** Calls `listener` if the connection ends under the transaction. */
  whenLost(listener: (cause: Error) => void): void;
}

export interface Savepoint {
  release(): Promise<unknown>;
  rollback(): Promise<unknown>;
}
