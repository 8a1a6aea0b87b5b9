import type { CompiledQuery, DatabaseConnection, OperationNode, QueryResult, SelectQueryNode } from "kysely";
import { InvalidArgumentError } from "../../../runtime/errors.js";
import { ignore } from "../../../runtime/support/deferred.js";

const WRITE_KINDS: readonly string[] = ["InsertQueryNode", "UpdateQueryNode", "DeleteQueryNode", "MergeQueryNode"];

/** The two times are equal only in a transaction's first statement. */
const IN_TRANSACTION = "select where transaction_timestamp() <> statement_timestamp()";

type Runner = Pick<DatabaseConnection, "executeQuery">;

/** Reads through a cursor in SQL, which leaves the connection free, between chunks, for the loop's own queries. */
export async function* streamInTransaction<Row>(
  runner: Runner,
  cursor: string,
  query: CompiledQuery,
  chunkSize = 100,
): AsyncIterableIterator<QueryResult<Row>> {
  if (!Number.isInteger(chunkSize) || chunkSize < 1) {
    throw new InvalidArgumentError(`A stream's chunk size must be a positive integer, not ${chunkSize}.`);
  }
  if (writes(query.query)) return yield await runner.executeQuery(query);

  await runner.executeQuery({ ...query, sql: `declare ${cursor} no scroll cursor for ${query.sql}` });
  try {
    for (;;) {
      const chunk = await runner.executeQuery<Row>(inPlaceOf(query, `fetch ${chunkSize} from ${cursor}`));
      if (chunk.rows.length === 0) return;
      yield chunk;
    }
  } finally {
    // It fails only if the transaction has, which ends the cursor too. That failure's own error is the one to show.
    await runner.executeQuery(inPlaceOf(query, `close ${cursor}`)).catch(ignore);
  }
}

/** A cursor needs a transaction, so this opens one unless the application has. */
export async function* streamOnPool<Row>(
  runner: Runner,
  query: CompiledQuery,
  chunkSize?: number,
): AsyncIterableIterator<QueryResult<Row>> {
  const run = (sql: string): Promise<QueryResult<unknown>> => runner.executeQuery(inPlaceOf(query, sql));
  // Kysely lends a connection to one stream at a time.
  const chunks = streamInTransaction<Row>(runner, "onceward_stream", query, chunkSize);
  if (writes(query.query) || (await run(IN_TRANSACTION)).rows.length > 0) return yield* chunks;

  let hasFailed = false;
  await run("begin");
  try {
    yield* chunks;
  } catch (error) {
    hasFailed = true;
    throw error;
  } finally {
    await (hasFailed ? run("rollback").catch(ignore) : run("commit"));
  }
}

/** PostgreSQL declares no cursor for a statement that writes. */
function writes(node: OperationNode): boolean {
  const parts = (node as SelectQueryNode).with?.expressions ?? [];
  return WRITE_KINDS.includes(node.kind) || parts.some(({ expression }) => writes(expression));
}

/** Keeps the query's id, by which Kysely cancels it. */
function inPlaceOf(query: CompiledQuery, sql: string): CompiledQuery {
  return { ...query, sql, parameters: [] };
}
