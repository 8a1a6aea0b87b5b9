import type { Pool, PoolClient } from "pg";

/**
 * pg reports a broken connection as an `error` event: on the pool while the client is idle, and on the client while it
 * is lent. With no listener, either would end the process. Queries still fail, and the pool still drops the connection.
 * The result takes the listeners off again.
 */
export function absorbConnectionErrors(pool: Pool): () => void {
  const lent = new Set<PoolClient>();
  const absorb = (): void => {};
  const onAcquire = (client: PoolClient): void => void lent.add(client.on("error", absorb));
  const onRelease = (_error: unknown, client: PoolClient): void => void lent.delete(client.off("error", absorb));

  pool.on("error", absorb).on("acquire", onAcquire).on("release", onRelease);
  return () => {
    pool.off("error", absorb).off("acquire", onAcquire).off("release", onRelease);
    for (const client of lent) client.off("error", absorb);
  };
}
