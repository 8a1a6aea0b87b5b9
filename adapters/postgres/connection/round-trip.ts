import { type Connection, Query } from "pg";
import { sqlState } from "../sql/sql-state.js";
import type { Reply, Statement } from "../sql/statements.js";
import type { StatementNames } from "./statement-names.js";

export const UNKNOWN_STATEMENT = "26000";

/**
 * Sends several statements in one write with one Sync, and gathers their replies as text. It extends `Query` since a
 * client in pipeline mode takes nothing else.
 */
export class RoundTrip extends Query {
  readonly #statements: readonly Statement[];
  readonly #names: StatementNames;
  readonly #replies: Reply[] = [];
  #rows: (string | null)[][] = [];

  constructor(
    statements: readonly Statement[],
    names: StatementNames,
    /** pg replaces this with its own when the pool has a `query_timeout`. */
    public callback: (error: Error | undefined, replies: Reply[]) => void,
  ) {
    super("");
    this.#statements = statements;
    this.#names = names;
  }

  override submit = (connection: Connection): void => {
    connection.stream.cork();
    for (const each of this.#statements) {
      const statement = this.#names.parse(connection, each);
      connection.bind({ statement, values: each.values as (string | Buffer | null)[] }, true);
      connection.execute({}, true);
    }
    connection.sync();
    connection.stream.uncork();
  };

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    this.#rows.push(fields);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.#replies.push({ tag: text, rows: this.#rows });
    this.#rows = [];
  }

  handleError(error: Error, connection: Connection): void {
    this.#names.forget(connection);
    // Something drops them, as DISCARD ALL does.
    if (sqlState(error) === UNKNOWN_STATEMENT) this.#names.isEnabled = false;
    this.callback(error, this.#replies);
  }

  handleReadyForQuery(): void {
    this.callback(undefined, this.#replies);
  }
}
