import { type Connection, Query } from "pg";
import type { Reply, Statement } from "../../transactions/database.js";

/**
 * Sends several statements in one write with one Sync, and gathers their replies as text. They are unnamed, because
 * named statements break behind some poolers. It extends `Query` since a client in pipeline mode takes nothing else.
 */
export class Exchange extends Query {
  readonly #statements: readonly Statement[];
  readonly #replies: Reply[] = [];
  #rows: (string | null)[][] = [];

  constructor(
    statements: readonly Statement[],
    /** pg replaces this with its own when the pool has a `query_timeout`. */
    public callback: (error: Error | undefined, replies: Reply[]) => void,
  ) {
    super("");
    this.#statements = statements;
  }

  override submit = (connection: Connection): void => {
    connection.stream.cork();
    for (const { text, values } of this.#statements) {
      connection.parse({ text, name: "", types: [] }, true);
      connection.bind({ values: values as (string | Buffer | null)[] }, true);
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

  handleError(error: Error): void {
    this.callback(error, this.#replies);
  }

  handleReadyForQuery(): void {
    this.callback(undefined, this.#replies);
  }
}
