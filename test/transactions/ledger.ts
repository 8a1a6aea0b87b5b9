import { configure, managedClient, type OncewardEvent, type OncewardOptions, type Runtime } from "onceward";
import { postgres } from "onceward/postgres";
import { Pool, type PoolConfig } from "pg";
import type { Test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";

export const ENTRIES = "create table entries (id serial primary key, name text not null)";

export const LEVELS = ["read committed", "repeatable read", "serializable"] as const;

/** A policy for each isolation level and each nesting, under its own name. */
export const POLICIES = {
  ...Object.fromEntries(LEVELS.map((isolation) => [isolation, { isolation }])),
  savepoint: { nesting: "savepoint" },
  new: { nesting: "new" },
  mandatory: { nesting: "mandatory" },
  retrying: { isolation: "repeatable read", retries: 2 },
  "read-only": { readOnly: true },
  brief: { timeout: "PT0.3S" },
} as const;

export async function sql(text: string, values?: unknown[]): Promise<any[]> {
  return (await managedClient().get().query(text, values)).rows;
}

export async function write(name: string): Promise<string> {
  await sql("insert into entries (name) values ($1)", [name]);
  return name;
}

export function raise(sqlState: string): Promise<unknown> {
  return sql(`do $$ begin raise sqlstate '${sqlState}'; end $$`);
}

export async function ledgerDatabase(): Promise<string> {
  const url = await freshDatabase();
  await query(url, ENTRIES);
  return url;
}

/** A runtime on a table of names, through a proxy, for the length of a suite. Each test starts with no rows. */
export class Ledger {
  url!: string;
  proxy!: FaultProxy;
  runtime!: Runtime;
  /** Connections that the runtime knows nothing of. */
  outside!: Pool;
  events: OncewardEvent[] = [];

  constructor(
    test: Test,
    readonly options: () => Partial<OncewardOptions> | Promise<Partial<OncewardOptions>> = () => ({}),
    readonly poolOptions: PoolConfig = {},
  ) {
    test.before(() => this.#open());
    test.before.each(async () => {
      await this.outside.query("delete from entries; delete from onceward.records");
      this.events = [];
    });
    test.after(() => this.#close());
  }

  transaction<Value>(body: () => Value | Promise<Value>, policy = "default"): Promise<Value> {
    return this.runtime.transaction(policy, body);
  }

  /** The committed names, in order of writing. */
  async names(): Promise<string[]> {
    return (await this.outside.query("select name from entries order by id")).rows.map(({ name }) => name);
  }

  /** The states of the committed records. */
  async records(): Promise<string[]> {
    return (await this.outside.query("select state::text from onceward.records order by 1")).rows.map(
      ({ state }) => state,
    );
  }

  /** How many requests `action` sends, leaving out the background purge and the opening of connections. */
  async roundTrips(action: () => Promise<unknown>): Promise<number> {
    this.proxy.sent = [];
    await action();
    return this.proxy.sent.filter((chunk) => /^[BCPQ]/.test(chunk) && !chunk.includes("purge")).length;
  }

  async openTransactions(): Promise<number> {
    const text = `select from pg_stat_activity
      where datname = current_database() and backend_type = 'client backend' and xact_start is not null and pid <> pg_backend_pid()`;
    return (await this.outside.query(text)).rows.length;
  }

  /** Resolves once some session on this database has that `wait_event`. */
  async untilWaitFor(event: string): Promise<void> {
    const text = "select from pg_stat_activity where datname = current_database() and wait_event = $1";
    await eventually(async () => (await this.outside.query(text, [event])).rowCount);
  }

  async #open(): Promise<void> {
    this.url = await ledgerDatabase();
    this.proxy = await FaultProxy.start(this.url);
    this.outside = new Pool({ connectionString: this.url });
    const options = await this.options();
    this.runtime = await configure({
      store: postgres({ connectionString: this.proxy.url, ...this.poolOptions }),
      listeners: [(event) => this.events.push(event)],
      ...options,
      transactions: { ...POLICIES, ...options.transactions },
    });
  }

  async #close(): Promise<void> {
    await this.runtime.close();
    await this.outside.end();
    await this.proxy.close();
  }
}
