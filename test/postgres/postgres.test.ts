import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { StoreUnavailableError } from "onceward";
import { postgres } from "onceward/postgres";
import { Client, Pool, types } from "pg";
import { test } from "uvu";
import { Cluster } from "../harness/cluster.js";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { Calls, mustNotRun } from "../records/calls.js";
import { attempt, completed, RELEASED, type Records, SCHEMA } from "../stores/contract.js";
import { withRuntime } from "../stores/stores.js";

// A commit that does not ask to be flushed stays in memory here, and nothing else writes WAL.
const LAZY = { synchronous_commit: "off", wal_writer_delay: "10s", autovacuum: "off", fsync: "off" };

let cluster: Cluster;
let url: string;

test.before(async () => {
  cluster = await Cluster.start({ settings: { ...LAZY, deadlock_timeout: "50ms" } });
});
test.before.each(async () => {
  url = await freshDatabase(cluster.url);
});
test.after(() => cluster.remove());

/** Each store stands for a process of its own. */
async function withStores(count: number, action: (...records: Records[]) => Promise<unknown>, options = {}) {
  const stores = Array.from({ length: count }, () => postgres({ connectionString: url, ...options }));
  try {
    await action(...(await Promise.all(stores.map((store) => store.openRecords(SCHEMA)))));
  } finally {
    await Promise.all(stores.map((store) => store.close()));
  }
}

/** After a run of new keys, the store tries an insert before it reads. */
function claimNewKeys(records: Records, count = 300) {
  return Promise.all(Array.from({ length: count }, () => records.claim(attempt(randomUUID()))));
}

/** A session reports its statistics as it ends. */
async function statistics(sql: string) {
  const others = "select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
  await eventually(async () => (await query(url, others)).length === 0);
  return (await query(url, sql))[0];
}

test("a replay, or a look at a running call, takes no lock and writes nothing", async () => {
  await withStores(1, async (records) => {
    const [done, running] = [attempt(randomUUID()), attempt(randomUUID())];
    await Promise.all([records.claim(done), records.claim(running)]);
    await records.settle(done, completed("a"));
    const again = () => Promise.all([done, running].map(({ request }) => records.claim(attempt(request.identity.id))));
    // Whatever writes WAL for a row, be it only a lock, first takes a transaction id.
    const nextId = () => query(url, "select pg_snapshot_xmax(pg_current_snapshot())");
    const before = await nextId();
    await again();
    equal(await nextId(), before);

    await Promise.all([again(), records.claim(attempt(randomUUID()))]);
    equal(await query(url, "select from onceward.records where state = 'completed' and xmax::text <> '0'"), []);
  });
});

test("every kind of write survives a crash, on a server that does not flush commits", async () => {
  await withStores(1, async (records) => {
    const id = randomUUID();
    const [first, second] = [1, 2].map(() => attempt(id, { kind: "deduplicated", lease: 0 }));
    const third = attempt(id);
    const writes = [
      () => records.claim(first),
      () => claimNewKeys(records, 1),
      () => claimNewKeys(records),
      () => records.settle(first, RELEASED),
      () => records.claim(second),
      () => records.inspection!.reconcile(id, second.owner, RELEASED, null),
      () => records.claim(third),
      () => records.renew(third),
      () => records.settle(third, completed("a")),
    ];
    for (const write of writes) {
      const [{ before }] = await query(url, "select pg_current_wal_insert_lsn() as before");
      await write();
      equal(await query(url, "select pg_current_wal_flush_lsn() > $1 as flushed", [before]), [{ flushed: true }]);
    }
    await cluster.crash();
    await cluster.resume();
    equal((await records.claim(attempt(id)))?.state, "completed");
  });
});

test("amid new keys, each kind of record gets its usual answer, and no one waits for an open transaction", async () => {
  await withStores(1, async (records) => {
    const [done, expired] = [attempt(randomUUID()), attempt(randomUUID(), { ttl: 0 })];
    const others = [{}, { lease: 0 }, { lease: 0, kind: "deduplicated" }].map((each) => attempt(randomUUID(), each));
    for (const each of [done, expired, ...others]) await records.claim(each);
    for (const each of [done, expired]) await records.settle(each, completed("a"));
    const joined = randomUUID();
    const session = new Client(url);
    await session.connect();
    await session.query("begin isolation level repeatable read");
    await session.query("select onceward.claim_joined($1, null, null)", [joined]);

    await claimNewKeys(records);
    const ids = [randomUUID(), ...[done, expired, ...others].map(({ request }) => request.identity.id), joined];
    const answers = await Promise.all(ids.map((id) => records.claim(attempt(id))));
    equal(
      answers.map((answer) => answer?.state ?? "taken"),
      ["taken", "completed", "taken", "running", "taken", "unknown", "running"],
    );
    await session.end();
  });
});

test("a takeover that the old owner's completion overtakes becomes a replay", async () => {
  await withStores(1, async (records) => {
    const id = randomUUID();
    const old = attempt(id, { lease: 0 });
    await records.claim(old);
    const session = new Client(url);
    await session.connect();
    await session.query("begin");
    await session.query("select onceward.complete($1::uuid[], $2, '{completed}', '{3600000}', '{a}')", [
      [id],
      [old.owner],
    ]);
    const takeover = records.claim(attempt(id));
    await eventually(async () => (await query(url, "select from pg_locks where not granted")).length);
    await session.query("commit");
    await session.end();
    equal(await takeover, { state: "completed", fingerprint: null, payload: Buffer.from("a") });
  });
});

for (const isolation of ["read committed", "serializable"]) {
  test(`rival batches give each key one owner and never deadlock, where the default is ${isolation}`, async () => {
    await query(
      url,
      `alter database ${new URL(url).pathname.slice(1)} set default_transaction_isolation = '${isolation}'`,
    );
    await withStores(3, async (...stores) => {
      for (let seed = 0; seed < 15; seed++) {
        const ids = Array.from({ length: 100 }, () => randomUUID());
        // Half of the keys have an old owner, who completes, renews or frees them while the rivals take over.
        const old = ids.slice(50).map((id) => attempt(id, { lease: 0 }));
        await Promise.all(old.map((each) => stores[0].claim(each)));
        const orders = fc.sample(fc.shuffledSubarray(ids, { minLength: 100 }), { seed, numRuns: 3 });
        const owned: string[] = [];
        const rivals = stores.flatMap((records, index) =>
          orders[index].map(async (id) => {
            const mine = attempt(id);
            if (await records.claim(mine)) return;
            owned.push(id);
            ok(await records.settle(mine, completed("new")));
          }),
        );
        const late = old.map(async (each, index) => {
          await stores[1].renew(each);
          if (index % 2) await stores[2].settle(each, RELEASED);
          else if (await stores[2].settle(each, completed("old"))) owned.push(each.request.identity.id);
        });
        await Promise.all([...rivals, ...late]);
        equal(new Set(owned).size, owned.length);
        ok(ids.slice(0, 50).every((id) => owned.includes(id)));
      }
    });
    const sql = "select deadlocks::int, xact_rollback::int from pg_stat_database where datname = current_database()";
    equal(await statistics(sql), { deadlocks: 0, xact_rollback: 0 });
  });
}

test("plans cached on an empty table still use the index once it has grown", async () => {
  const exercise = async (records: Records) => {
    const [kept, freed] = [attempt(randomUUID()), attempt(randomUUID())];
    await records.claim(kept);
    await Promise.all([records.claim(kept), records.claim(freed)]);
    await records.renew(kept);
    await records.settle(freed, RELEASED);
    await records.settle(kept, completed("a"));
    await records.settle(freed, completed("a"));
    await records.purge!(10);
  };
  await withStores(1, async (records) => {
    await query(url, "vacuum analyze onceward.records");
    for (let round = 0; round < 10; round++) await exercise(records);
    await query(
      url,
      `insert into onceward.records (id, owner, started_at, expires_at, purge_at, state, scope)
       select gen_random_uuid(), gen_random_uuid(), now(), now() + '1 day', now() + '1 day', 'completed', ''
       from generate_series(1, 20000)`,
    );
    await exercise(records);
    await records.inspection!.listUnknown({ namespace: "default", olderThan: 0 }, undefined, 10);
  });
  const { read } = await statistics(
    "select (seq_tup_read + idx_tup_fetch)::int as read from pg_stat_user_tables where relname = 'records'",
  );
  ok(read > 0 && read < 2000, `${read} rows were read`);
});

test("a call that the database refuses fails alone in its batch", async () => {
  await query(cluster.url, "create database latin encoding 'LATIN1' template template0");
  await withRuntime({ store: postgres({ connectionString: new URL("/latin", url).href }) }, async () => {
    const calls = new Calls();
    const keys = Array.from({ length: 40 }, (_, index) => (index === 7 ? "😀" : `é${index}`));
    const results = await Promise.all(keys.map((key) => calls.deduplicated(key).catch((error) => error.code)));
    equal(
      results,
      keys.map((key) => (key === "😀" ? "STORE_UNAVAILABLE" : "result")),
    );
  });
});

test("the application's type parsers and session settings play no part", async () => {
  const options = "-c bytea_output=escape -c DateStyle=German -c TimeZone=Asia/Kathmandu -c search_path=nowhere";
  const pool = new Pool({ connectionString: url, options, types: { ...types, getTypeParser: () => mustNotRun } });
  await withRuntime({ store: postgres({ pool }) }, async (runtime) => {
    const calls = new Calls(() => "é\\");
    equal([await calls.deduplicated("key"), await calls.deduplicated("key"), calls.runs], ["é\\", "é\\", 1]);
    ok(Number((await runtime.deduplication().status("Calls.deduplicated", "key")).startedAt) > 0);
  });
  await pool.end();
});

test("the runtime's own connections are set up as the application's are", async () => {
  const pool = new Pool({ connectionString: url, application_name: "shop" });
  pool.on("connect", (client) => client.query("select pg_advisory_lock_shared(1)"));
  await withRuntime({ store: postgres({ pool }) }, async () => {
    const sql = "select application_name from pg_stat_activity join pg_locks using (pid) where locktype = 'advisory'";
    const sessions = await query(url, sql);
    ok(sessions.length > pool.totalCount && sessions.every(({ application_name }) => application_name === "shop"));
  });
  await pool.end();
});

test("a database that turns read-only still replays, and runs nothing new", async () => {
  const calls = new Calls();
  await withRuntime({ store: postgres({ connectionString: url }) }, () => calls.idempotent("old"));
  const store = postgres({ connectionString: url, options: "-c default_transaction_read_only=on" });
  await withRuntime({ store }, async () => {
    equal(await calls.idempotent("old"), "result");
    await rejection(calls.idempotent("new"), StoreUnavailableError);
  });
  equal(calls.runs, 1);
});

test("a database that turns read-only amid new keys replays again after one refusal", async () => {
  await withStores(1, async (records) => {
    const done = attempt(randomUUID());
    await records.claim(done);
    await records.settle(done, completed("a"));
    await claimNewKeys(records);
    const name = new URL(url).pathname.slice(1);
    await query(cluster.url, `alter database ${name} set default_transaction_read_only = on`);
    await query(cluster.url, "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1", [name]);
    const replay = () => records.claim(attempt(done.request.identity.id)).catch((error) => error);
    ok((await replay()) instanceof StoreUnavailableError);
    equal((await replay()).state, "completed");
  });
});

test("text and bytes replay whole, whatever the database's encoding", async () => {
  await query(cluster.url, "create database western template template0 encoding 'LATIN1'");
  const results = ["é😀\\x00", Uint8Array.of(0xff, 0xfe), Uint8Array.of(65, 0), Uint8Array.of(65)];
  const codecs = { raw: { encode: (value) => value, decode: (bytes) => bytes } };
  for (const connectionString of [url, new URL("/western", url).href]) {
    await withRuntime({ store: postgres({ connectionString }), codecs }, async (runtime) => {
      for (const [key, result] of results.entries()) {
        const options = { scope: "raw", key, codec: typeof result === "string" ? "json" : "raw" };
        await runtime.execute(options, () => result);
        equal((await runtime.execute(options, mustNotRun)).value, result);
      }
    });
  }
});

test("statements are named on a direct connection, until something drops them", async () => {
  const clients: any[] = [];
  const pool = new Pool({ connectionString: url }).on("connect", (client) => clients.push(client));
  const named = async () => (await clients[0].query("select from pg_prepared_statements")).rowCount;
  await withRuntime({ store: postgres({ pool }) }, async () => {
    await new Calls().idempotent("first");
    equal(await named(), 2);
    for (const key of ["finds them gone", "names none"]) {
      await clients[0].query("discard all");
      equal(await new Calls().idempotent(key), "result");
    }
    equal(await named(), 0);
  });
  await pool.end();
});

test.run();
