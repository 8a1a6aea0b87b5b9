import type { Kysely } from "kysely";
import { query } from "../../test/harness/database.js";

export interface Shop {
  invoice: { order_id: string };
}

export async function createInvoices(url: string): Promise<void> {
  await query(url, "create table invoice (id bigserial primary key, order_id text not null)");
}

/** The one INSERT that is the body of every transaction that is timed. */
export async function insertInvoice(db: Kysely<Shop>, orderId: string): Promise<void> {
  await db.insertInto("invoice").values({ order_id: orderId }).execute();
}
