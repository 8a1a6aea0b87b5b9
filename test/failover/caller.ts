/** A process that calls one method whenever its parent says. Each run of the body has a token of its own as its result. */
import { randomUUID } from "node:crypto";
import { configure, Deduplicated, type IdempotencyKey, Idempotent, JdbcTransaction, OncewardError } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";
import { sql } from "../transactions/ledger.js";

const { settings, send, next } = parent();
const { method, schema, places, pool, timeout } = settings;

/** Its methods need a two-phase policy once they are loaded. */
const transfers = places.coordinator && require("../two-phase/transfers.js");

let runs = 0;
let isRecorded = false;

function run(): string {
  runs++;
  return randomUUID();
}

class FailoverCalls {
  @Idempotent({ key: "#_key", codec: "json" })
  async idempotent(_key: string): Promise<string> {
    return run();
  }

  @Deduplicated()
  async deduplicated(_key: IdempotencyKey): Promise<string> {
    return run();
  }

  @JdbcTransaction()
  @Idempotent({ key: "#key", codec: "json" })
  async joined(key: string): Promise<string> {
    return await this.#insert(key);
  }

  @JdbcTransaction()
  @Deduplicated()
  async deduplicatedTransaction(key: IdempotencyKey): Promise<string> {
    return await this.#insert(key);
  }

  idempotentTransfer(key: string): Promise<string> {
    return transfers.call("idempotent", key, (current) => this.#transfer(key, current));
  }

  deduplicatedTransfer(key: string): Promise<string> {
    return transfers.call("deduplicated", key, (current) => this.#transfer(key, current));
  }

  /** In the table that transfers write to, so that one query finds what either kind has done. */
  async #insert(key: string): Promise<string> {
    const token = run();
    await sql(`insert into ${schema}.resources (id, key, value) values ($1, $2, '')`, [token, `${key} ${token}`]);
    return token;
  }

  async #transfer(key: string, current): Promise<string> {
    const token = run();
    await transfers.writingBoth(`${key} ${token}`)(current);
    return token;
  }
}

async function main(): Promise<void> {
  const databases: any = {};
  for (const role in places) databases[role] = postgres({ connectionString: places[role], ...pool });
  const options = {
    schema,
    idempotency: { defaultLease: "PT5S", defaultWait: "PT0S" },
    transactions: { default: { timeout } },
    listeners: [({ type }) => (isRecorded = type === "executed" || type === "replayed")],
  };
  if (transfers) await transfers.start(databases, { ...options, policy: { timeout } });
  else await configure({ ...options, store: databases.store });
  await send("ready");

  for (;;) {
    const key = await next("call");
    isRecorded = false;
    const answer = await new FailoverCalls()[method](key).then(
      (token) => ({ token }),
      (error) => ({ error: error instanceof OncewardError ? error.code : String(error) }),
    );
    await send("answer", { ...answer, isRecorded, runs });
    runs = 0;
  }
}

void main();
