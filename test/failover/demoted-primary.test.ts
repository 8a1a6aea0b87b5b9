import { randomUUID } from "node:crypto";
import { sql as kyselySql } from "kysely";
import {
  Deduplicated,
  type IdempotencyKey,
  Idempotent,
  JdbcTransaction,
  managedClient,
  managedConnection,
  StoreUnavailableError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { Pool } from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { ReplicatedCluster } from "../harness/replicated-cluster.js";
import { Calls } from "../records/calls.js";
import { withRuntime } from "../stores/stores.js";
import { ENTRIES, sql } from "../transactions/ledger.js";

const POOL_SIZE = 3;
/** No pool has more connections, and each may fail one call as it is found out. */
const MOST_FAILURES = 8;
const INSERT = "insert into entries (name) values ('entry')";
const DEDUPLICATION = { rows: { effects: "transactional" } } as const;

let cluster: ReplicatedCluster;
let runs = 0;

class DemotedWrites {
  @JdbcTransaction()
  @Idempotent({ key: "#_key" })
  async joined(_key: string): Promise<void> {
    await insert();
  }

  @JdbcTransaction()
  @Deduplicated({ policy: "rows" })
  async transactional(_key: IdempotencyKey): Promise<void> {
    await insert();
  }

  @JdbcTransaction()
  async plain(body: () => Promise<unknown>): Promise<void> {
    await body();
  }
}

async function insert(): Promise<void> {
  runs++;
  await sql(INSERT);
}

const writes = new DemotedWrites();

const JOINED_CALLS = {
  "a joined call": () => writes.joined(randomUUID()),
  "a call with transactional effects": () => writes.transactional(randomUUID()),
};

const WRITES = {
  ...JOINED_CALLS,
  "a plain transaction": () => writes.plain(insert),
  "a transaction whose body hides the error": () => writes.plain(() => insert().catch(() => {})),
  "Kysely on the pool": () => kyselySql.raw(INSERT).execute(managedConnection().getOrPool()),
  "a query on the pool": () => managedClient().getOrPool().query(INSERT),
  "a client from the pool": async () => {
    const client = await (managedClient().getOrPool() as Pool).connect();
    // The pool does not listen for the errors of a client that is checked out.
    const ignore = () => {};
    client.on("error", ignore);
    await client.query(INSERT).finally(() => client.off("error", ignore).release());
  },
  "a claim on the runtime's own connections": () => new Calls().deduplicated(randomUUID()),
};

test.before(async () => {
  cluster = await ReplicatedCluster.start();
  await query(cluster.primary.url, ENTRIES);
  await withRuntime(
    { store: postgres({ connectionString: cluster.primary.url }), deduplication: DEDUPLICATION },
    async () => {},
  );
  await cluster.promote();
  await cluster.rejoin();
});
test.before.each(() => cluster.address.moveTo(cluster.primary.url));
test.after(() => cluster.remove());

const poolOptions = () => ({ connectionString: cluster.address.url, max: POOL_SIZE, idleTimeoutMillis: 0 });

/** Runs `action` once the pool has lost the primary, and found the standby at its address. */
function onTheStandby(store, action: () => Promise<void>): Promise<void> {
  return withRuntime({ store, deduplication: DEDUPLICATION }, async () => {
    cluster.address.moveTo(cluster.standby.url);
    cluster.address.cut();
    const pool = managedClient().getOrPool();
    await eventually(() => Promise.all(Array.from({ length: POOL_SIZE }, () => pool.query("select"))));
    await action();
  });
}

async function assertRecovers(write: () => Promise<unknown>): Promise<void> {
  await rejection(write());
  cluster.address.moveTo(cluster.primary.url);
  for (let call = 0; call < MOST_FAILURES; call++) await write().catch(() => {});
  await Promise.all(Array.from({ length: POOL_SIZE }, write));
}

for (const [name, write] of Object.entries(WRITES)) {
  test(`${name} recovers when the address moves on from the old primary`, () =>
    onTheStandby(postgres(poolOptions()), () => assertRecovers(write)));

  test(`${name} recovers in the same way where the application owns the pool`, async () => {
    const pool = new Pool(poolOptions()).on("error", () => {});
    await onTheStandby(postgres({ pool }), () => assertRecovers(write)).finally(() => pool.end());
  });
}

for (const [name, call] of Object.entries(JOINED_CALLS)) {
  test(`${name} on a standby is refused before its body`, () =>
    onTheStandby(postgres(poolOptions()), async () => {
      runs = 0;
      await rejection(call(), StoreUnavailableError);
      assert.is(runs, 0);
    }));
}

test("a read-only policy works on a replica, and keeps its connection", async () => {
  const replica = { database: postgres({ connectionString: cluster.standby.url, max: 1 }), readOnly: true };
  const options = { store: postgres(poolOptions()), deduplication: DEDUPLICATION, transactions: { replica } };
  await withRuntime(options, async (runtime) => {
    const text = "select pg_is_in_recovery() as is_replica, pg_backend_pid()";
    const read = async () => (await managedClient("replica").getOrPool().query(text)).rows[0];
    const first = await runtime.transaction("replica", read);
    assert.is(first.is_replica, true);
    assert.equal([await read(), await runtime.transaction("replica", read)], [first, first]);
  });
});

test.run();
