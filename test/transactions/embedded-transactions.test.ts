import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { drizzle } from "drizzle-orm/node-postgres";
import {
  afterCommit,
  configure,
  Deduplicated,
  type IdempotencyKey,
  Idempotent,
  JdbcTransaction,
  managedClient,
  managedConnection,
  OutcomeUnknownError,
  type Runtime,
  TransactionBoundaryError,
  TransactionRolledBackError,
  TransactionTimeoutError,
} from "onceward";
import { embedded } from "onceward/embedded";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate, rejection } from "../harness/expect.js";
import { ENTRIES, LEVELS, POLICIES, raise, sql, write } from "./ledger.js";

class Declined extends Error {}

const dataDir = mkdtempSync(join(tmpdir(), "onceward-transactions-"));
const boom = new Error("boom");
const failing = (name: string) => () => write(name).then(() => Promise.reject(boom));
const pool = () => managedClient().getOrPool();
const names = async () => (await pool().query("select name from entries order by id")).rows.map(({ name }) => name);
let runtime: Runtime;

test.before(async () => {
  runtime = await configure({
    store: embedded({ dataDir }),
    transactions: POLICIES,
    deduplication: { rows: { effects: "transactional", finalErrors: [Declined] } },
  });
  await pool().query(ENTRIES);
});
test.before.each(async () => void (await pool().query("delete from entries")));
test.after(async () => {
  await runtime.close();
  rmSync(dataDir, { recursive: true });
});

class EmbeddedLedger {
  @JdbcTransaction()
  @Idempotent({ key: "#key", lease: "PT0.05S" })
  async joined(key: string, idleMs = 0): Promise<void> {
    await write(key);
    await sleep(idleMs);
  }

  @JdbcTransaction()
  @Idempotent({ key: "#key", completion: "autonomous", lease: "PT0.2S" })
  async autonomous(key: string, idleMs = 0): Promise<void> {
    await write(key);
    await sleep(idleMs);
  }

  @JdbcTransaction()
  @Deduplicated({ policy: "rows" })
  async declined(id: IdempotencyKey): Promise<void> {
    throw new Declined(await write(`${id} ${Math.random()}`));
  }

  @JdbcTransaction()
  @Deduplicated()
  async external(id: IdempotencyKey): Promise<void> {
    await failing(id)();
  }
}
const service = new EmbeddedLedger();

test("transactions take turns, through pg, Kysely and Drizzle", async () => {
  await Promise.all([
    runtime.transaction("default", () => write("pg")),
    rejection(runtime.transaction("default", failing("lost"))),
    runtime.transaction("default", () =>
      managedConnection<any>().get().insertInto("entries").values({ name: "kysely" }).execute(),
    ),
    runtime.transaction("default", () =>
      drizzle(managedClient().get()).execute("insert into entries (name) values ('drizzle')"),
    ),
  ]);
  assert.equal(await names(), ["pg", "kysely", "drizzle"]);
});

test("savepoints, rollback-only, retries and callbacks work", async () => {
  let attempts = 0;
  await runtime.transaction("retrying", async () => {
    await rejection(runtime.transaction("savepoint", () => write("lost").then(() => sql("select 1 / 0"))));
    await runtime.transaction("savepoint", () => write("kept"));
    afterCommit(() => service.autonomous("callback"));
    if (++attempts === 1) await raise("40001");
  });
  const doomed = runtime.transaction("default", () => write("lost").then(() => rejection(sql("select 1 / 0"))));
  await rejection(doomed, TransactionRolledBackError);
  assert.equal(await names(), ["kept", "callback"]);
});

test("joined calls run once at every isolation level", async () => {
  for (const level of LEVELS) {
    const batch = () => Promise.all([service.joined(level), service.joined(level)]);
    await rejection(runtime.transaction(level, () => batch().then(failing("lost"))));
    await Promise.all([runtime.transaction(level, batch), runtime.transaction(level, batch), batch()]);
  }
  assert.equal(await names(), [...LEVELS]);
});

test("a body that outlasts its lease commits, since no other process can take the key", async () => {
  await Promise.all([service.joined("slow joined", 400), service.joined("slow joined")]);
  await Promise.all([service.autonomous("slow autonomous", 400), service.autonomous("slow autonomous")]);
  assert.equal(await names(), ["slow joined", "slow autonomous"]);
});

test("@Deduplicated records a final error, and an unknown outcome, without the writes", async () => {
  const { message } = await rejection(service.declined("a"), Declined);
  assert.is((await rejection(service.declined("a"), Declined)).message, message);
  assert.is(await rejection(service.external("a")), boom);
  await rejection(service.external("a"), OutcomeUnknownError);
  assert.equal(await names(), []);
});

test("what needs a second connection is refused, and dooms nothing", async () => {
  const outside = pool();
  await runtime.transaction("default", async () => {
    const attempts = [
      () => runtime.transaction("new", assert.unreachable),
      () => service.autonomous("inside"),
      () => outside.query("select 1"),
    ];
    for (const attempt of attempts) await rejection(attempt(), TransactionBoundaryError);
    await write("kept");
  });
  assert.equal(await names(), ["kept"]);
});

test("the timeout rolls back, and frees the one connection", async () => {
  const stuck = runtime.transaction("brief", () => write("lost").then(() => gate().opened));
  const next = runtime.transaction("default", () => write("next"));
  await rejection(stuck, TransactionTimeoutError);
  await next;
  assert.equal(await names(), ["next"]);
});

test("the server's time-out settings neither work nor freeze the process", async () => {
  await runtime.transaction("default", async () => {
    await sql("set local idle_in_transaction_session_timeout = 1; set local transaction_timeout = 1");
    await sql("set local statement_timeout = 20; set local lock_timeout = 20");
    await sql("select pg_sleep(0.1)");
    await sleep(100);
    await write("transaction_timeout");
  });
  assert.equal(await names(), ["transaction_timeout"]);
});

test.run();
