/** Transactions that outlast the call which they began in, or whose call has stalled. */
import { deepStrictEqual as equal, ok } from "node:assert/strict";
import express from "express";
import {
  afterRollback,
  LeaseLostError,
  managedClient,
  TransactionRolledBackError,
  TransactionTimeoutError,
} from "onceward";
import { idempotent } from "onceward/express";
import { test } from "uvu";
import { eventually, gate, rejection, warningsDuring } from "../harness/expect.js";
import { listen } from "../harness/listen.js";
import { Client } from "../http/suite/client.js";
import { Ledger, write } from "../transactions/ledger.js";

const ledger = new Ledger(test, () => ({ http: { caller: "shared" } }));
const execute = (options: object, body: () => unknown) =>
  ledger.runtime.execute({ scope: "s", key: 1, ...options }, body);
const takeOver = () => ledger.outside.query("update onceward.records set owner = gen_random_uuid()");
const stall = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** Makes a call that leaves work behind, and lets that work write once the call has ended. */
async function writeAfter(body: () => unknown, options = {}): Promise<unknown> {
  const ended = gate();
  let late!: Promise<unknown>;
  await warningsDuring(() =>
    execute(options, async () => {
      late = ended.opened.then(() => ledger.transaction(() => write("late")));
      await body();
    }).catch(() => {}),
  );
  ended.open();
  return await late;
}

test("work that a call leaves behind commits, unless that call had lost its key", async () => {
  const { cause } = await rejection(writeAfter(takeOver), TransactionRolledBackError);
  ok(cause instanceof LeaseLostError);
  await ledger.outside.query("delete from onceward.records");
  const failLate = () => takeOver().then(() => stall(150) && Promise.reject(new RangeError()));
  await rejection(writeAfter(failLate, { lease: "PT0.1S" }), TransactionRolledBackError);
  await ledger.outside.query("delete from onceward.records");
  await writeAfter(() => {});
  equal(await ledger.names(), ["late"]);
});

test("the afterRollback callback of a call that lost its key may still write", async () => {
  const body = () => afterRollback(() => ledger.transaction(() => write("noted"))) ?? new Promise(() => {});
  const stuck = gate();
  const joined = () => execute({ completion: "join-transaction" }, () => Promise.race([body(), stuck.opened]));
  await rejection(ledger.transaction(joined, "brief"), TransactionTimeoutError);
  stuck.open();
  equal(await ledger.names(), ["noted"]);
});

test("a separate transaction inside a joined call that stalled past its lease rolls back", async () => {
  const inner = () => ledger.transaction(() => write("inner").then(() => stall(1500)), "new");
  const joined = () => execute({ completion: "join-transaction", lease: "PT0.5S" }, inner);
  const { cause } = await rejection(ledger.transaction(joined), TransactionRolledBackError);
  ok(cause instanceof LeaseLostError);
  equal(await ledger.names(), []);
});

test("the check of a lease ends with the transaction's timeout", async () => {
  const locker = await ledger.outside.connect();
  await execute({ lease: "PT0.1S" }, async () => {
    await locker.query("begin; select from onceward.records for update");
    stall(150);
    await rejection(
      ledger.transaction(() => write("a"), "brief"),
      TransactionTimeoutError,
    );
    await locker.query("rollback").finally(() => locker.release());
  });
  equal(await ledger.names(), []);
});

test("a route that fails while a transaction of its own is still open keeps its key if that commits", async () => {
  const answered = gate();
  let runs = 0;
  const app = express().post("/", idempotent({ scope: "route" }), async (_request, response) => {
    runs++;
    void ledger.transaction(() =>
      answered.opened.then(() => managedClient().get().query("insert into entries (name) values ('a')")),
    );
    response.status(500).end();
  });
  const server = await listen(app);
  const client = new Client(server.port);
  equal((await client.send({ path: "/" })).status, 500);
  answered.open();
  await eventually(async () => (await ledger.names()).length > 0);
  equal([(await client.send({ path: "/" })).status, runs], [500, 1]);
  await server.close();
});

test.run();
