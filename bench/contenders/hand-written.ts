import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Contender } from "../harness/contender.js";
import { pool } from "./pool.js";

const POLL_MS = 10;

const TABLE = `create table if not exists record (
  key text primary key, owner uuid not null, fingerprint text, expires_at timestamptz not null, result text)`;
const CLAIM = "insert into record values ($1, $2, $3, now() + interval '30 s') on conflict do nothing";
const COMPLETE = "update record set result = $3, expires_at = now() + interval '1 day' where key = $1 and owner = $2";
const READ = "select fingerprint, result from record where key = $1";

/** Runs `work`, which gives JSON text, once for each key. */
export type Once = (key: string, fingerprint: string | null, work: () => Promise<string>) => Promise<string>;

/** What a careful developer writes without a library: prepared statements and a fenced update. It has no purge. */
export async function handWritten(url: string): Promise<Once> {
  const db = pool(url);
  await db.query(TABLE);
  return async (key, fingerprint, work) => {
    const owner = randomUUID();
    for (;;) {
      const claim = await db.query({ name: "claim", text: CLAIM, values: [key, owner, fingerprint] });
      if (claim.rowCount === 1) {
        const result = await work();
        await db.query({ name: "complete", text: COMPLETE, values: [key, owner, result] });
        return result;
      }
      const [record] = (await db.query({ name: "read", text: READ, values: [key] })).rows;
      if (record.fingerprint !== fingerprint) throw new Error("The key was used for another request.");
      if (record.result !== null) return record.result;
      await sleep(POLL_MS);
    }
  };
}

export const idempotent: Contender = async ({ url }, work) => {
  const once = await handWritten(url);
  return async (key) => {
    let value: unknown;
    const text = await once(key, null, async () => {
      value = await work();
      return JSON.stringify(value);
    });
    return value ?? JSON.parse(text);
  };
};
