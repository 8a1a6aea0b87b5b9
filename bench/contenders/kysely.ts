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
