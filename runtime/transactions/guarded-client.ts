import { EventEmitter } from "node:events";
import type { PoolClient, QueryConfig, Submittable } from "pg";
import { InvalidArgumentError, TransactionBoundaryError } from "../errors.js";
import type { GuardedConnection } from "./guarded-connection.js";

type Callback = (error: unknown, result?: unknown) => void;

/** pg-cursor, pg-query-stream and pg-copy-streams each keep their SQL in one of these places. */
interface StreamedQuery extends Submittable {
  readonly text?: string;
  readonly values?: unknown[];
  readonly cursor?: { readonly text: string; readonly values?: unknown[] };
  handleError(error: unknown, connection: unknown): void;
}

/** The part of pg's client that a transaction's body may use. */
class GuardedClient extends EventEmitter {
  readonly #connection: GuardedConnection;
  readonly escapeIdentifier: PoolClient["escapeIdentifier"];
  readonly escapeLiteral: PoolClient["escapeLiteral"];

  constructor(connection: GuardedConnection) {
    super();
    this.#connection = connection;
    const client = connection.session?.client as PoolClient;
    this.escapeIdentifier = client.escapeIdentifier;
    this.escapeLiteral = client.escapeLiteral;
  }

  query(config: string | QueryConfig | StreamedQuery, ...rest: unknown[]): unknown {
    if (typeof config === "object" && "submit" in config) return this.#stream(config);
    const result = this.#run(config, Array.isArray(rest[0]) ? rest[0] : undefined);
    const callback = rest.find((argument) => typeof argument === "function") as Callback | undefined;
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

  async #run(config: string | QueryConfig, values: unknown[] | undefined): Promise<unknown> {
    const { text, values: ownValues } = typeof config === "string" ? { text: config, values: undefined } : config;
    return await this.#connection.query(checked(text), values ?? ownValues ?? [], (client) =>
      client.query(config, values),
    );
  }

  #stream(query: StreamedQuery): StreamedQuery {
    const { text, values } = query.cursor ?? query;
    this.#connection
      .query(checked(text), values ?? [], (client) => {
        const drained = EventEmitter.once(client, "drain");
        client.query(query);
        // An error from here on reaches the stream from pg itself.
        return drained.catch(() => undefined);
      })
      .catch((error) => query.handleError(error, undefined));
    return query;
  }
}

function checked(text: unknown): string {
  if (typeof text === "string") return text;
  throw new InvalidArgumentError(
    "A query in a managed transaction must have its SQL in `text`, so that it can be checked.",
  );
}

export function guardedClient(connection: GuardedConnection): PoolClient {
  return new GuardedClient(connection) as unknown as PoolClient;
}
