import { IdempotencyManager, PostgresIdempotencyStore } from "steadykey";
import type { Contender } from "../harness/contender.js";
import { pool } from "./pool.js";

export const idempotent: Contender = async ({ url }, work) => {
  const store = new PostgresIdempotencyStore(pool(url));
  const manager = new IdempotencyManager(store, { defaultTtlSeconds: 86_400 });
  await store.get("waits for the table");
  return async (id) => (await manager.execute({ id }, work)).value;
};
