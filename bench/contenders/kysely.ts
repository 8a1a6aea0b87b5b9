import { AsyncLocalStorage } from "node:async_hooks";
import { Kysely, PostgresDialect } from "kysely";
import type { Contender } from "../harness/contender.js";
import { createInvoices, insertInvoice, type Shop } from "./invoices.js";
import { pool } from "./pool.js";

export const transaction: Contender = async ({ url }, work) => {
  await createInvoices(url);
  const db = new Kysely<Shop>({ dialect: new PostgresDialect({ pool: pool(url) }) });
  return (orderId) =>
    db.transaction().execute(async (inside) => {
      await insertInvoice(inside, orderId);
      return await work();
    });
};

/** With async context in use, as under any library that passes a transaction implicitly, and under any tracer. */
export const inAsyncContext: Contender = async (setup, work) => {
  const call = await transaction(setup, work);
  const storage = new AsyncLocalStorage<string>();
  return (orderId) => storage.run(orderId, call, orderId);
};
