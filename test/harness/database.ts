import { randomBytes } from "node:crypto";
import { Client, type QueryResultRow } from "pg";

/** Runs `text` on a connection of its own, and gives the rows. */
export async function query(url: string, text: string, values?: unknown[]): Promise<QueryResultRow[]> {
  const client = new Client({ connectionString: url }).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Creates an empty database, by default on the cluster that the test command started, and gives its URL. */
export async function freshDatabase(clusterUrl = process.env.TEST_CLUSTER_URL): Promise<string> {
  if (!clusterUrl) throw new Error("TEST_CLUSTER_URL is not set. Run this file through `npm test -- <its name>`.");
  const name = `test_${randomBytes(6).toString("hex")}`;
  await query(clusterUrl, `create database ${name}`);
  return new URL(`/${name}`, clusterUrl).href;
}
