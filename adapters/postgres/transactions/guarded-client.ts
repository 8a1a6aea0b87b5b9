import { EventEmitter } from "node:events";
import type { PoolClient, QueryConfig, Submittable } from "pg";
import { InvalidArgumentError, TransactionBoundaryError } from "../../../runtime/errors.js";
import type { AnyFrame } from "../../../runtime/transactions/transaction.js";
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

/** The part of pg's client that a transaction's body may use. */
class GuardedClient extends EventEmitter {
  readonly #connection: GuardedConnection;
  readonly #home: AnyFrame;
  readonly escapeIdentifier: PoolClient["escapeIdentifier"];
  readonly escapeLiteral: PoolClient["escapeLiteral"];

  constructor(connection: GuardedConnection, home: AnyFrame) {
    super();
    this.#connection = connection;
    this.#home = home;
    const client = connection.session?.client as PoolClient;
    this.escapeIdentifier = client.escapeIdentifier;
    this.escapeLiteral = client.escapeLiteral;
  }

  query(query: string | Config | StreamedQuery, ...rest: unknown[]): unknown {
    const config: Config | StreamedQuery = typeof query === "string" ? { text: query } : query;
    const callback = (rest.find((argument) => typeof argument === "function") ?? config.callback) as
      | Callback
      | undefined;
    if ("submit" in config) return this.#stream(config, callback);
    const result = this.#run(config, Array.isArray(rest[0]) ? rest[0] : config.values);
    if (!callback) return result;
    result.then((rows) => callback(null, rows), callback);
    return undefined;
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
    this.#connection
      .query(this.#home, checked(text), values ?? [], (client) => untilDone(client, query))
      .catch((error) => query.handleError(error, undefined));
    return query;
  }
}

/** Sends `query`, and resolves when it has left the connection. Its errors reach it from pg itself. */
function untilDone(client: PoolClient, query: Submittable): Promise<void> {
  return new Promise((resolve) => {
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
