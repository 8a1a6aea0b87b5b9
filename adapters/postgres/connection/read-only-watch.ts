import type { Pool, PoolClient } from "pg";
import { ignore } from "../../../runtime/support/deferred.js";
import { READ_ONLY } from "../sql/sql-state.js";

/**
 * Ends each connection that has refused a write as read-only, when it comes back to the pool. It may lead to a primary
 * that has been demoted, and in a busy pool it would never idle long enough to be replaced. The result stops the watch.
 */
export function dropReadOnlyConnections(pool: Pool): () => void {
  const watched = new WeakSet<PoolClient>();
  const readOnly = new WeakSet<PoolClient>();

  function onAcquire(client: PoolClient): void {
    if (watched.has(client)) return;
    watched.add(client);
    client.connection.on("errorMessage", ({ code }) => code === READ_ONLY && readOnly.add(client));
  }

  function onRelease(_error: unknown, client: PoolClient): void {
    if (readOnly.has(client)) client.end().catch(ignore);
  }

  pool.on("acquire", onAcquire).on("release", onRelease);
  return () => void pool.off("acquire", onAcquire).off("release", onRelease);
}
