import type { Pool, PoolClient } from "pg";
import type { SchemaSettings, Store } from "../records/store.js";

/** From weakest to strictest. */
export const ISOLATION_LEVELS = ["read committed", "repeatable read", "serializable"] as const;

/** One of PostgreSQL's isolation levels. */
export type Isolation = (typeof ISOLATION_LEVELS)[number];

/** One of the runtime's own statements. A Buffer is sent in binary. */
export interface Statement {
  readonly text: string;
  readonly values?: readonly (string | Buffer | null)[];
  /** Set on a fixed text that most calls send, and whose plan does not depend on the size of a table. */
  readonly isFrequent?: true;
  /** Set on one that cannot run inside a transaction block. */
  readonly isStandalone?: true;
}

/** A statement's command tag and rows, as text, so that the application's type parsers play no part. */
export interface Reply {
  readonly tag: string;
  readonly rows: readonly (readonly (string | null)[])[];
}

/** A connection taken from a pool. */
export interface Session {
  readonly client: PoolClient;
  /** Why the connection ended, once it has. */
  readonly loss: Error | undefined;
  onLoss: ((error: Error) => void) | undefined;
  /** Sends the statements in one round trip. The first failure skips the rest. */
  send(statements: readonly Statement[]): Promise<Reply[]>;
  /** As `send`, but ends the connection if the reply is slow. */
  sendPromptly(statements: readonly Statement[]): Promise<Reply[]>;
  release(): void;
  /** Ends the connection, and with it any statement and transaction. */
  discard(reason: Error): void;
}

/** A PostgreSQL database: what `postgres()` and `embedded()` return. Its members are for the runtime. */
export interface Database extends Store {
  /** True of an embedded database: one session, in one process, and no time-outs. */
  readonly isSingleSession: boolean;
  /** Equal for objects that reach the same database. Known once connected. */
  readonly identity: string;
  /** The server's `default_transaction_isolation`. Known once connected. */
  readonly defaultIsolation: Isolation;
  /** The role and search_path. A policy joins no transaction that has others. Known once connected. */
  readonly profile: string;
  /** Statements that take the runtime's role in a transaction, and go back to the one it had. Known once connected. */
  readonly ownerRole: { readonly assume: Statement; readonly restore: Statement };
  /** Whether a frequent statement is planned once for each connection, and not each time. Known once connected. */
  readonly keepsStatements: boolean;
  /** The application's connections. */
  readonly pool: Pool;
  /** Opens the pools, unless they are open, and learns what the server is. */
  connect(): Promise<void>;
  /** Connects, and creates, upgrades or verifies the schema. */
  install(schema: SchemaSettings): Promise<void>;
  /** Takes one of the application's connections. */
  acquire(): Promise<Session>;
  /** Takes one of the application's connections, and sends it statements that are safe to repeat on another. */
  begin(statements: readonly Statement[]): Promise<{ session: Session; replies: Reply[] }>;
  /** Runs a statement that is safe to repeat, on one of the runtime's own connections. */
  execute(statement: Statement): Promise<Reply>;
  /** Throws if waiting for a connection here would mean waiting for the caller's own transaction. */
  assertSpareConnection(): void;
}

export function isDatabase(value: unknown): value is Database {
  return typeof (value as Partial<Database> | undefined)?.begin === "function";
}
