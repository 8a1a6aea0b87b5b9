import express from "express";
import {
  currentOperation,
  Deduplicated,
  IdempotencyKey,
  Idempotent,
  JdbcTransaction,
  managedTransaction,
  ResourceTransaction,
  TransactionRolledBackError,
} from "onceward";
import { idempotent } from "onceward/express";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, gate } from "../harness/expect.js";
import { listen } from "../harness/listen.js";
import { Client } from "../http/suite/client.js";
import { Ledger, write } from "../transactions/ledger.js";
import { preparedIn } from "../two-phase/databases.js";

const LEASE = "PT0.2S";
const LEASE_MS = 200;
const SCOPE = "lease.surrounding";

type Body = () => Promise<unknown>;

let stockUrl: string;
const ledger = new Ledger(test, async () => {
  stockUrl = await freshDatabase();
  const stock = postgres({ connectionString: stockUrl });
  return {
    http: { caller: "shared" },
    deduplication: { default: { lease: LEASE } },
    resourceTransactions: { default: { coordinator: stock, participants: { stock } } },
  };
});
test.before.each(async () => void (await query(stockUrl, "delete from onceward.resources")));

/** The body is a field, since `@Deduplicated` cannot compare a function among the arguments. */
class LeasedCalls {
  constructor(readonly body: Body) {}

  @Idempotent({ key: "#_key", lease: LEASE })
  async surroundingIdempotent(_key: string): Promise<void> {
    await this.body();
  }

  @Deduplicated
  async surroundingDeduplicated(@IdempotencyKey _key: string): Promise<void> {
    await this.body();
  }

  @Idempotent({ key: "#_key" })
  async nested(_key: string): Promise<void> {
    await this.body();
  }

  @JdbcTransaction
  async transaction(): Promise<void> {
    await this.body();
  }

  @JdbcTransaction
  @Idempotent({ key: "#_key" })
  async joined(_key: string): Promise<void> {
    await this.body();
  }

  @ResourceTransaction()
  async resources(): Promise<void> {
    await this.body();
  }
}

const SURROUNDING_CALLS: Record<string, (body: Body) => Promise<unknown>> = {
  "an @Idempotent method": (body) => new LeasedCalls(body).surroundingIdempotent("key"),
  "a @Deduplicated method": (body) => new LeasedCalls(body).surroundingDeduplicated("key"),
  "runtime.execute": (body) => ledger.runtime.execute({ scope: SCOPE, key: "key", lease: LEASE }, body),
  async "an HTTP handler"(body) {
    const app = express().post("/work", idempotent({ scope: SCOPE, lease: LEASE }), async (_request, response) => {
      await body();
      response.status(201).end();
    });
    const server = await listen(app);
    await new Client(server.port).send().finally(server.close);
  },
};

/** Each makes one write, and then awaits `last` inside the transaction. */
const TRANSACTIONS: Record<string, (last: Body) => Promise<unknown>> = {
  "a @JdbcTransaction method": (last) => new LeasedCalls(writing(last)).transaction(),
  "a joined method": (last) => new LeasedCalls(writing(last)).joined("key"),
  "a transaction two calls down": (last) =>
    new LeasedCalls(() => new LeasedCalls(() => ledger.transaction(writing(last))).nested("inner")).nested("outer"),
  'a transaction with nesting "new"': (last) => ledger.transaction(() => ledger.transaction(writing(last), "new")),
  "a @ResourceTransaction method": (last) =>
    new LeasedCalls(() => managedTransaction().get().write("stock", "item", "sold").then(last)).resources(),
};

const writing = (last: Body) => () => write("entry").then(last);
const nothing = async () => {};

async function committedWrites(): Promise<number> {
  await eventually(async () => (await preparedIn(stockUrl)).length === 0);
  return (await ledger.names()).length + (await query(stockUrl, "select from onceward.resources")).length;
}

/** Runs `body` in the surrounding call, which catches its error and resolves. Gives that error. */
async function caughtIn(surround: (body: Body) => Promise<unknown>, body: Body) {
  const caught = gate<any>();
  const call = surround(() => body().then(() => caught.open(undefined), caught.open));
  const [error] = await Promise.all([caught.opened, call.catch(nothing)]);
  return error;
}

/** Gives the surrounding call's record to another owner, as a caller in another process would take it. */
function takeOver() {
  return ledger.outside.query(
    "update onceward.records set owner = gen_random_uuid() where scope ilike '%surrounding%'",
  );
}

/** No heartbeat can run meanwhile. */
function blockPastLease() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1.25 * LEASE_MS);
}

async function assertRolledBack(error) {
  assert.is(await committedWrites(), 0, "the transaction committed");
  assert.instance(error, TransactionRolledBackError);
  assert.is(error.cause?.code, "LEASE_LOST");
  assert.not.ok((await ledger.records()).includes("completed"), "a success was recorded");
  assert.not.ok(ledger.events.some(({ type }) => type === "executed"));
}

for (const [outer, surround] of Object.entries(SURROUNDING_CALLS)) {
  for (const [inner, transact] of Object.entries(TRANSACTIONS)) {
    test(`${inner} rolls back in ${outer} that has lost its lease`, async () => {
      const error = await caughtIn(surround, async () => {
        const { signal } = currentOperation();
        await takeOver();
        await eventually(() => signal.aborted);
        await transact(nothing);
      });
      await assertRolledBack(error);
    });

    test(`${inner} rolls back in ${outer} that has yet to hear of the loss`, async () => {
      await assertRolledBack(await caughtIn(surround, () => transact(() => takeOver().then(blockPastLease))));
    });

    test(`${inner} commits in ${outer} whose lease expired, but was not taken`, async () => {
      assert.is(await caughtIn(surround, () => transact(async () => blockPastLease())), undefined);
      assert.is(await committedWrites(), 1);
      assert.equal([...new Set(await ledger.records())], ["completed"]);
    });
  }
}

test.run();
