import { type Connection, Query, type QueryResult } from "pg";
import { sqlState } from "../sql/sql-state.js";
import type { Reply, Statement } from "../sql/statements.js";
import { type Description, describeStatements } from "./describe-statements.js";
import type { StatementNames } from "./statement-names.js";

export const UNKNOWN_STATEMENT = "26000";

/** What instrumentation is shown as the result. The real rows hold keys and payloads. */
const NO_RESULT: QueryResult = { command: "", rowCount: null, oid: 0, fields: [], rows: [] };

/**
 * Sends several statements in one write with one Sync, and gathers their replies as text. It extends `Query` since a
 * client in pipeline mode takes nothing else.
 */
export class RoundTrip extends Query {
  /** Instrumentation wraps this, and so does pg when the pool has a `query_timeout`. */
  callback: (error: Error | undefined, result?: QueryResult) => void;
  readonly #statements: readonly Statement[];
  readonly #names: StatementNames;
  readonly #replies: Reply[] = [];
  #rows: (string | null)[][] = [];
  #description: Description | undefined;

  constructor(
    statements: readonly Statement[],
    names: StatementNames,
    answer: (error: Error | undefined, replies: Reply[]) => void,
  ) {
    super("");
    this.#statements = statements;
    this.#names = names;
    // V8 allocates a function that is assigned straight to a property as long-lived, and the replies would live as long.
    const callback = (error: Error | undefined): void => answer(error, this.#replies);
    this.callback = callback;
  }

  /**
   * For instrumentation, and never sent. OpenTelemetry's would replace a query that has no name with a plain copy, to
   * add a comment to its text.
   */
  get name(): string {
    return this.#described.name;
  }

  /** pg's constructor assigns to both. */
  set name(_unused: string) {}

  get text(): string {
    return this.#described.text;
  }

  set text(_unused: string) {}

  get #described(): Description {
    this.#description ??= describeStatements(this.#statements);
    return this.#description;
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
    this.callback(error);
  }

  handleReadyForQuery(): void {
    this.callback(undefined, NO_RESULT);
  }
}
