/** Not safe to use: these do only what no tuning could remove, to show how far tuning could go. */
import { AsyncLocalStorage } from "node:async_hooks";
import { hash, randomUUID } from "node:crypto";
import type { Contender } from "../harness/contender.js";
import { pool } from "./pool.js";

const BATCH = 32;

/** Hashes the key, gives the body an async context, and gives each duplicate its own copy. It has no lease or check. */
export const inMemory: Contender = async (_setup, work) => {
  const storage = new AsyncLocalStorage<string>();
  const results = new Map<string, string>();
  return async (key) => {
    const id = hash("sha256", `Payments.settle\0${key}`);
    const stored = results.get(id);
    if (stored !== undefined) return JSON.parse(stored);
    const result = await storage.run(id, work);
    results.set(id, JSON.stringify(result));
    return result;
  };
};

/** For first calls alone: hashes the key, and sends a claim and a fenced completion in batches, with nothing else. */
export const onPostgres: Contender = async ({ url }, work) => {
  const db = pool(url);
  await db.query(`create table record (id uuid primary key, owner uuid not null, expires_at timestamptz, result text);
    create index on record (expires_at)`);
  const batched = (name: string, text: string) =>
    groupCommit((rows) => {
      const column = (index: number, separator: string): string => rows.map((row) => row[index]).join(separator);
      const values = [`{${column(0, ",")}}`, `{${column(1, ",")}}`, column(2, "\n")];
      return db.query({ name, text, values });
    });
  const given = "unnest($1::uuid[], $2::uuid[], string_to_array($3, E'\\n')) w (id, owner, result)";
  const claim = batched("claim", `insert into record select id, owner, now() from ${given} on conflict do nothing`);
  const complete = batched(
    "complete",
    `update record r set result = w.result from ${given} where r.id = w.id and r.owner = w.owner`,
  );
  await db.query(`alter database ${new URL(url).pathname.slice(1)} set enable_seqscan = off; set enable_seqscan = off`);

  const storage = new AsyncLocalStorage<string>();
  return async (key) => {
    const [id, owner] = [hash("sha256", `Payments.settle\0${key}`).slice(0, 32), randomUUID()];
    await claim([id, owner]);
    const result = await storage.run(id, work);
    await complete([id, owner, JSON.stringify(result)]);
    return result;
  };
};

function groupCommit(send: (rows: string[][]) => Promise<unknown>): (row: string[]) => Promise<unknown> {
  let open: { rows: string[][]; sent: Promise<unknown>; close(): void } | undefined;
  return (row) => {
    if (!open) {
      const rows: string[][] = [];
      let close = (): void => {};
      const closed = new Promise<void>((resolve) => {
        close = () => {
          if (open?.rows === rows) open = undefined;
          resolve();
        };
      });
      setImmediate(close);
      open = { rows, sent: closed.then(() => send(rows)), close };
    }
    const { rows, sent, close } = open;
    if (rows.push(row) === BATCH) close();
    return sent;
  };
}
