import type { Pool, PoolClient } from "pg";

/**
 * pg reports a broken connection as an `error` event: on the pool while the client is idle, and on the client while it
 * is lent. With no listener, either would end the process. Queries still fail, and the pool still drops the connection.
 * The result takes the listeners off again.
 */
export function absorbConnectionErrors(pool: Pool): () => void {
  const watched = new Set<PoolClient>();
  const absorb = (): void => {};
  const onAcquire = (client: PoolClient): void => void (watched.has(client) || watched.add(client.on("error", absorb)));
  const onRemove = (client: PoolClient): void => void watched.delete(client);

  pool.on("error", absorb).on("acquire", onAcquire).on("remove", onRemove);
  return () => {
    pool.off("error", absorb).off("acquire", onAcquire).off("remove", onRemove);
    for (const client of watched) client.off("error", absorb);
  };
}
