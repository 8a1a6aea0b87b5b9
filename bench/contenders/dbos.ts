import { DBOS } from "@dbos-inc/dbos-sdk";
import { Kysely, PostgresDialect } from "kysely";
import { type Call, type Contender, MAX_CONNECTIONS } from "../harness/contender.js";
import { createInvoices, insertInvoice, type Shop } from "./invoices.js";
import { pool } from "./pool.js";

/** The workflow's id is the key. The body is the workflow itself, with no step, which would cost DBOS another write. */
async function launch(url: string, connections: number, body: Call): Promise<Call> {
  const workflow = DBOS.registerWorkflow(body, { name: "bench" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, systemDatabasePoolSize: connections, logLevel: "error" });
  await DBOS.launch();
  return (id) => DBOS.withNextWorkflowID(id, () => workflow(id));
}

export const idempotent: Contender = ({ url }, work) => launch(url, MAX_CONNECTIONS, work);

export const inserting: Contender = async ({ url }, work) => {
  await createInvoices(url);
  const forInserts = 3;
  const db = new Kysely<Shop>({ dialect: new PostgresDialect({ pool: pool(url, forInserts) }) });
  return await launch(url, MAX_CONNECTIONS - forInserts, async (orderId) => {
    await insertInvoice(db, orderId);
    return await work();
  });
};
