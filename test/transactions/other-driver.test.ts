/** The core knows no SQL: a driver that only keeps a log gets nesting, retries, callbacks and joined completion. */
import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { afterCommit, ConfigurationError, configure, type Database, Idempotent, JdbcTransaction } from "onceward";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { withRuntime } from "../stores/stores.js";

class Conflict extends Error {}

let log: string[];
test.before.each(() => {
  log = [];
});

function loggingDatabase(): Database {
  const step = (name: string) => async () => void log.push(name);
  const committed = new Map();
  const database: Database = {
    identity: "log",
    profile: "",
    defaultIsolation: "read committed",
    connect: async () => {},
    close: async () => {},
    assertSpareConnection() {},
    isConflict: (error) => error instanceof Conflict,
    isTransient: (error) => error instanceof Conflict,
    connectionFor() {
      const records = new Map();
      return {
        records,
        isUsed: true,
        isEnded: false,
        failure: undefined,
        begin: step("begin"),
        savepoint: () => step("savepoint")().then(() => ({ release: step("release"), rollback: step("undo") })),
        commit: () => step("commit")().then(() => records.forEach((record, id) => void committed.set(id, record))),
        rollback: step("rollback"),
        interrupt() {},
        confirm: () => undefined,
        whenLost() {},
      };
    },
    openRecords: async (schema) => ({
      ...(await memory().openRecords(schema)),
      joined: {
        database,
        claim: async (_connection, { request }) => committed.get(request.identity.id),
        settle: (connection: any, { request }, settlement) =>
          void connection.records.set(request.identity.id, { ...settlement, fingerprint: request.fingerprint }),
      },
    }),
  };
  return database;
}

class LoggedOrders {
  @JdbcTransaction
  @Idempotent({ key: "#id", codec: "json" })
  async place(id: string, body: () => unknown): Promise<string> {
    await body();
    return id;
  }
}

test("a joined call is retried, commits its record, calls back, and is replayed", async () => {
  const transactions = { default: { retries: 1 }, item: { nesting: "savepoint" } } as const;
  await withRuntime({ store: loggingDatabase(), transactions }, async (runtime) => {
    const place = () =>
      new LoggedOrders().place("a", async () => {
        if (!log.includes("rollback")) throw new Conflict();
        await rejection(runtime.transaction("item", () => Promise.reject(new RangeError())));
        await runtime.transaction("item", () => afterCommit(() => log.push("callback")));
      });
    equal([await place(), await place()], ["a", "a"]);
  });
  const [first, second] = [
    ["begin", "rollback"],
    ["begin", "savepoint", "undo", "savepoint", "release", "commit"],
  ];
  equal(log, [...first, ...second, "callback", "rollback"]);
});

test("a driver with no two-phase commit is refused as a coordinator, by name", async () => {
  const store = loggingDatabase();
  const resourceTransactions = { transfer: { coordinator: store, participants: { only: store } } };
  const { message } = await rejection(configure({ store, resourceTransactions }), ConfigurationError);
  ok(message.includes('The coordinator of policy "transfer" cannot take part'), message);
});

test.run();
