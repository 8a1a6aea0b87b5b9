import { setTimeout as sleep } from "node:timers/promises";
import { currentOperation, Idempotent, JdbcTransaction, TransactionTimeoutError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate, rejection } from "../harness/expect.js";
import { Ledger, raise, sql, write } from "../transactions/ledger.js";

const WAIT_MS = 5000;

const ledger = new Ledger(test, () => ({
  idempotency: { defaultLease: "PT2S" },
  transactions: { limited: { timeout: `PT${WAIT_MS / 1000}S` } },
}));

type Body = () => Promise<unknown>;

class PatientCalls {
  @JdbcTransaction()
  @Idempotent({ key: "#key" })
  async inOwn(key: string, body: Body): Promise<void> {
    await body();
    currentOperation().signal.throwIfAborted();
    await write(key);
  }

  @Idempotent({ key: "#key", completion: "join-transaction" })
  async inCallers(key: string, body: Body): Promise<void> {
    await body();
    await write(key);
  }
}

const calls = new PatientCalls();
const wait = () => sleep(WAIT_MS);
const waitInFailedSavepoint = () =>
  rejection(ledger.transaction(() => rejection(raise("22012")).then(wait), "savepoint"));

const WAITS: Record<string, (key: string) => Promise<unknown>> = {
  "before its first statement": (key) => calls.inOwn(key, wait),
  "between two statements": (key) => calls.inOwn(key, () => sql("select").then(wait)),
  "in one long statement": (key) => calls.inOwn(key, () => sql("select pg_sleep($1)", [WAIT_MS / 1000])),
  "inside a failed savepoint": (key) => calls.inOwn(key, waitInFailedSavepoint),
  "inside a failed savepoint of raw SQL": (key) =>
    calls.inOwn(key, async () => {
      await sql("savepoint own");
      await rejection(raise("22012"));
      await wait();
      await sql("rollback to own");
    }),
  "in its caller's transaction": (key) => ledger.transaction(() => calls.inCallers(key, wait)),
  "in its caller, after it has returned": (key) =>
    ledger.transaction(() => calls.inCallers(key, async () => {}).then(wait)),
};

test("a joined call commits after waiting for several leases, wherever it waits, but not past its timeout", async () => {
  const overdue = gate();
  const endless = ledger.transaction(() => calls.inCallers("endless", () => overdue.opened), "limited");
  const timedOut = endless.catch((error) => error).finally(overdue.open);
  const places = Object.keys(WAITS);
  const outcomes = await Promise.all(
    places.map((place) =>
      WAITS[place](place).then(
        () => [],
        (error) => [`${place}: ${error}`],
      ),
    ),
  );
  assert.equal(outcomes.flat(), [], outcomes.flat().join("\n"));
  assert.instance(await timedOut, TransactionTimeoutError);

  assert.equal((await ledger.names()).sort(), places.sort());
  assert.equal(
    await ledger.records(),
    places.map(() => "completed"),
  );
});

test.run();
