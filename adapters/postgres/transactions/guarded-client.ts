import type { Client, PoolClient, QueryConfig, Submittable } from "pg";
import { InvalidArgumentError, TransactionBoundaryError } from "../../../runtime/errors.js";
import type { AnyFrame } from "../../../runtime/transactions/transaction.js";
import { ClientEvents } from "./client-events.js";
import type { GuardedConnection } from "./guarded-connection.js";

type Callback = (error: unknown, result?: unknown) => void;

type Config = QueryConfig & { readonly callback?: Callback };

/** pg-cursor, pg-query-stream and pg-copy-streams each keep their SQL in one of these places. */
interface StreamedQuery extends Submittable {
  readonly text?: string;
  readonly values?: unknown[];
  readonly cursor?: { readonly text: string; readonly values?: unknown[] };
  callback?: Callback;
  handleError(error: unknown, connection: unknown): void;
}

type ClientFacts = Pick<Client, "database" | "user" | "host" | "port" | "ssl"> & { readonly processID: number };

/** The part of pg's client that a transaction's body may use. */
class GuardedClient extends ClientEvents {
  readonly #connection: GuardedConnection;
  readonly #home: AnyFrame;
  readonly escapeIdentifier: PoolClient["escapeIdentifier"];
  readonly escapeLiteral: PoolClient["escapeLiteral"];
  readonly getTypeParser: PoolClient["getTypeParser"];

  constructor(connection: GuardedConnection, home: AnyFrame) {
    super(connection, home);
    this.#connection = connection;
    this.#home = home;
    const client = connection.session?.client as PoolClient & ClientFacts;
    const { database, user, host, port, ssl, processID } = client;
    Object.assign(this, { database, user, host, port, ssl, processID });
    this.getTypeParser = client.getTypeParser.bind(client);
    this.escapeIdentifier = client.escapeIdentifier;
    this.escapeLiteral = client.escapeLiteral;
  }

  query(query: string | Config | StreamedQuery, ...rest: unknown[]): unknown {
    const config: Config | StreamedQuery = query && typeof query === "object" ? query : { text: query };
    const callback = (rest.find((argument) => typeof argument === "function") ?? config.callback) as
      | Callback
      | undefined;
    if ("submit" in config) return this.#stream(config, callback);
    const result = this.#run(config, Array.isArray(rest[0]) ? rest[0] : config.values);
    if (!callback) return result;
    result.then((rows) => callback(null, rows), callback);
    return undefined;
  }

  /** Null once the transaction has ended, and under a release of pg that does not keep it. */
  getTransactionStatus(): string | null {
    return this.#connection.session?.client.getTransactionStatus?.() ?? null;
  }

  setTypeParser(): never {
    throw new TransactionBoundaryError(
      "setTypeParser() on the managed client would outlast the transaction. Give `types` to the query or the pool.",
    );
  }

  release(): never {
    throw new TransactionBoundaryError("The managed client cannot be released or ended: the annotation does that.");
  }

  end(): never {
    return this.release();
  }

  async #run(config: Config, values: unknown[] | undefined): Promise<unknown> {
    // Given a callback, pg would return no promise to wait for.
    const promised = config.callback ? { ...config, callback: undefined } : config;
    return await this.#connection.query(this.#home, checked(config.text), values ?? [], (client) =>
      client.query(promised, values),
    );
  }

  #stream(query: StreamedQuery, callback: Callback | undefined): StreamedQuery {
    const { text, values } = query.cursor ?? query;
    if (callback) query.callback ??= callback;
    let isSent = false;
    const send = (client: PoolClient): Promise<void> => {
      isSent = true;
      return untilDone(client, query);
    };
    // Once it is sent, its errors reach it from pg itself.
    this.#connection
      .query(this.#home, checked(text), values ?? [], send)
      .catch((error) => isSent || query.handleError(error, undefined));
    return query;
  }
}

/** Sends `query`, and resolves when it has left the connection. It rejects as soon as pg tells `query` of an error. */
function untilDone(client: PoolClient, query: StreamedQuery): Promise<void> {
  return new Promise((resolve, reject) => {
    const { handleError } = query;
    query.handleError = (error, connection) => {
      reject(error);
      handleError.call(query, error, connection);
    };
    const done = (): void => {
      client.off("drain", done).off("end", done);
      resolve();
    };
    client.on("drain", done).on("end", done).query(query);
    // A client in pipeline mode turns a cursor away, and never drains.
    if (Reflect.get(client, "pipeline") && Reflect.get(client, "readyForQuery")) done();
  });
}

function checked(text: unknown): string {
  if (typeof text === "string") return text;
  throw new InvalidArgumentError(
    "A query in a managed transaction must have its SQL in `text`, so that it can be checked.",
  );
}

export function guardedClient(connection: GuardedConnection, home: AnyFrame): PoolClient {
  return new GuardedClient(connection, home) as unknown as PoolClient;
}
