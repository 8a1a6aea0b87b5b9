import type * as kysely from "kysely";
import { ConfigurationError, TransactionBoundaryError } from "../../../runtime/errors.js";
import { ignore } from "../../../runtime/support/deferred.js";
import { lazy } from "../../../runtime/support/lazy.js";
import type { AnyFrame } from "../../../runtime/transactions/transaction.js";
import type { Server } from "../connection/server.js";
import { sqlState } from "../sql/sql-state.js";
import type { GuardedConnection, HandleMaker } from "./guarded-connection.js";
import { streamInTransaction, streamOnPool } from "./kysely-streams.js";

export type KyselyModule = typeof kysely;

/** Makes Kysely instances from one copy of that library: its ESM and CommonJS builds have different classes. */
export interface KyselyFactory {
  readonly onConnection: HandleMaker<kysely.Kysely<never>>;
  readonly onPool: (server: Server) => kysely.Kysely<never>;
}

/** Kysely is optional, and takes longer to load than the whole runtime, so it loads on first use. */
export const commonJsKysely: () => KyselyFactory = lazy(() => {
  try {
    return kyselyFactory(require("kysely"));
  } catch (cause) {
    const fault = 'The kysely package could not be loaded. Run "npm install kysely", or use managedClient().';
    throw new ConfigurationError([fault], { cause });
  }
});

export function kyselyFactory(library: KyselyModule): KyselyFactory {
  const adapter = new library.PostgresAdapter();
  const compiler = new library.PostgresQueryCompiler();
  const pooled = new WeakMap<Server, kysely.Kysely<never>>();

  return {
    onConnection: (connection, home) =>
      new library.Kysely({
        dialect: {
          createAdapter: () => adapter,
          createQueryCompiler: () => compiler,
          createIntrospector: (db) => new library.PostgresIntrospector(db),
          createDriver: () => new GuardedDriver(connection, home),
        },
      }),

    onPool(server) {
      const pool = { connect: () => lend(server), end: async () => {} } as unknown as kysely.PostgresPool;
      const db =
        pooled.get(server) ??
        new library.Kysely<never>({ dialect: new library.PostgresDialect({ pool, onCreateConnection }) });
      pooled.set(server, db);
      return db;
    },
  };
}

async function lend(server: Server): Promise<object> {
  const session = await server.acquire();
  const { client } = session;
  let isInDoubt = false;
  return {
    query: (sql: string, parameters: unknown[]) =>
      client.query(sql, parameters).catch((error) => {
        // After pg's `query_timeout`, say, the statement may still be running, and a transaction may be left open.
        if (!sqlState(error)) isInDoubt = true;
        throw error;
      }),
    release(isBroken?: boolean): void {
      // The pool drops a client that has ended.
      if (isBroken || isInDoubt) client.end().catch(ignore);
      session.release();
    },
  };
}

/** Kysely's own way to stream needs pg-cursor. */
async function onCreateConnection(connection: kysely.DatabaseConnection): Promise<void> {
  connection.streamQuery = (query, chunkSize) => streamOnPool(connection, query, chunkSize);
}

/** Gives Kysely the transaction's one connection, and none of the means to end it. */
class GuardedDriver implements kysely.Driver, kysely.DatabaseConnection {
  readonly #connection: GuardedConnection;
  readonly #home: AnyFrame;

  constructor(connection: GuardedConnection, home: AnyFrame) {
    this.#connection = connection;
    this.#home = home;
  }

  async executeQuery<Row>({
    sql,
    parameters,
  }: Pick<kysely.CompiledQuery, "sql" | "parameters">): Promise<kysely.QueryResult<Row>> {
    const { command, rowCount, rows } = await this.#connection.query(this.#home, sql, parameters, (client) =>
      client.query(sql, parameters as unknown[]),
    );
    const isWrite = command === "INSERT" || command === "UPDATE" || command === "DELETE" || command === "MERGE";
    return { rows: rows ?? [], numAffectedRows: isWrite ? BigInt(rowCount ?? 0) : undefined };
  }

  streamQuery<Row>(query: kysely.CompiledQuery, chunkSize?: number): AsyncIterableIterator<kysely.QueryResult<Row>> {
    return streamInTransaction(this, this.#connection.uniqueName(), query, chunkSize);
  }

  async acquireConnection(): Promise<kysely.DatabaseConnection> {
    return this;
  }

  async beginTransaction(): Promise<never> {
    throw new TransactionBoundaryError(
      'Kysely\'s transaction() is refused: one is already open. Call a method whose policy has nesting: "savepoint".',
    );
  }

  readonly commitTransaction = this.beginTransaction;
  readonly rollbackTransaction = this.beginTransaction;

  async init(): Promise<void> {}
  async releaseConnection(): Promise<void> {}
  async destroy(): Promise<void> {}
}
