import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { DrizzleQueryError, sql as drizzleSql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { Deduplicated, type IdempotencyKey, JdbcTransaction, managedClient, OutcomeUnknownError } from "onceward";
import { Client } from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate, rejection } from "../harness/expect.js";
import { whileUncommitted } from "../harness/faults.js";
import { mustNotRun } from "../records/calls.js";
import { Ledger, write } from "../transactions/ledger.js";

class OrmError extends Error {}

const finalErrors = [DrizzleQueryError, OrmError];

const ledger = new Ledger(test, () => ({
  deduplication: { rows: { effects: "transactional", finalErrors }, outside: { finalErrors } },
  transactions: { persistent: { isolation: "serializable", retries: 20 } },
}));

/** The body is a field, since `@Deduplicated` cannot compare a function among the arguments. */
class OrmCalls {
  constructor(readonly body: () => Promise<unknown>) {}

  @JdbcTransaction({ policy: "serializable" })
  @Deduplicated({ policy: "rows" })
  async transactional(_key: IdempotencyKey): Promise<void> {
    await this.body();
  }

  @JdbcTransaction({ policy: "persistent" })
  @Deduplicated({ policy: "rows" })
  async retried(_key: IdempotencyKey): Promise<void> {
    await this.body();
  }

  @Deduplicated({ policy: "outside" })
  async external(_key: IdempotencyKey): Promise<void> {
    await this.body();
  }
}

type Run = (text: string) => Promise<any>;

const throughDrizzle =
  (client): Run =>
  (text) =>
    drizzle({ client }).execute(drizzleSql.raw(text));

const rethrowing =
  (fieldsOf: (error: Error) => object) =>
  (client): Run =>
  (text) =>
    client
      .query(text)
      .catch((error) => Promise.reject(Object.assign(new OrmError("The query failed."), fieldsOf(error))));

const WRAPPERS = {
  "by Drizzle": throughDrizzle,
  "as `cause`": rethrowing((cause) => ({ cause })),
  "as `original`": rethrowing((original) => ({ original })),
  "as `parent`": rethrowing((parent) => ({ parent })),
  "as `driverError`": rethrowing((driverError) => ({ driverError })),
  twice: rethrowing((driverError) => ({ cause: Object.assign(new Error("inner"), { driverError }) })),
};

/** Only a managed transaction can know what such an error stands for. */
const REPLACING = { "in an error that keeps nothing of it": rethrowing(() => ({})) };

const lock = (id: number) => `select pg_advisory_xact_lock(${id})`;

/** Each makes a statement of an open serializable transaction fail. */
const FAULTS: Record<string, (run: Run) => Promise<unknown>> = {
  "a serialization failure": async (run) => {
    await run("select from counter");
    await ledger.outside.query("update counter set count = 0");
    await run("update counter set count = 1");
  },
  "a deadlock": async (run) => {
    await run("set local deadlock_timeout = 1");
    await run(lock(1));
    const rival = ledger.outside.query(`set local deadlock_timeout = '1h'; ${lock(2)}; ${lock(1)}`);
    await ledger.untilWaitFor("advisory");
    await run(lock(2)).finally(() => rival);
  },
  "a statement time-out": async (run) => {
    await run("set local statement_timeout = 50");
    await run("select pg_sleep(600)");
  },
  "a lock time-out": async (run) => {
    await run("set local lock_timeout = 1");
    await whileUncommitted(ledger.url, lock(3), [], () => run(lock(3)));
  },
  "a session that is terminated": (run) => run("select pg_terminate_backend(pg_backend_pid())"),
  "a connection that is cut": (run) => Promise.all([ledger.proxy.loseRequest(/'cut'/), run("select 'cut'")]),
};

const violateUniqueness = (run: Run) => run("insert into counter values (1, 0)");

/** A transaction that the runtime knows nothing of. */
async function onOwnConnection(action: (client: Client) => Promise<unknown>): Promise<void> {
  const client = new Client({ connectionString: ledger.proxy.url }).on("error", () => {});
  await client.connect();
  await client.query("begin isolation level serializable");
  await action(client).finally(() => client.end());
}

test.before(async () => {
  await ledger.outside.query("create table counter (id int primary key, count int)");
});
test.before.each(async () => {
  await ledger.outside.query("delete from counter; insert into counter values (1, 0)");
});

for (const [wrapping, wrap] of Object.entries({ ...WRAPPERS, ...REPLACING })) {
  for (const [name, fault] of Object.entries(FAULTS)) {
    test(`${name}, wrapped ${wrapping}, frees a key with transactional effects`, async () => {
      await rejection(new OrmCalls(() => fault(wrap(managedClient().get()))).transactional("key"));
      await new OrmCalls(() => write("retry")).transactional("key");
      assert.equal(await ledger.names(), ["retry"]);
    });
  }

  test(`a unique violation, wrapped ${wrapping}, is final`, async () => {
    const transactional = () => violateUniqueness(wrap(managedClient().get()));
    const external = () => onOwnConnection((client) => violateUniqueness(wrap(client)));
    for (const [method, body] of Object.entries({ transactional, external })) {
      const first = await rejection(new OrmCalls(body)[method]("key"));
      await rejection(new OrmCalls(mustNotRun)[method]("key"), first.constructor);
    }
    assert.equal(await ledger.records(), ["failed", "failed"]);
  });
}

for (const [wrapping, wrap] of Object.entries(WRAPPERS)) {
  for (const [name, fault] of Object.entries(FAULTS)) {
    test(`${name}, wrapped ${wrapping}, leaves the outcome of external effects unknown`, async () => {
      await rejection(new OrmCalls(() => onOwnConnection((client) => fault(wrap(client)))).external("key"));
      await rejection(new OrmCalls(mustNotRun).external("key"), OutcomeUnknownError);
    });
  }
}

const FETCH_FAULTS: Record<string, (request: IncomingMessage, giveUp: AbortController) => unknown> = {
  "whose socket is closed": (request) => request.socket.end(),
  "that times out": (_request, giveUp) => giveUp.abort(new DOMException("Too slow", "TimeoutError")),
};

for (const [name, fault] of Object.entries(FETCH_FAULTS)) {
  test(`a fetch ${name}, wrapped in a final error, leaves the outcome unknown`, async () => {
    const giveUp = new AbortController();
    const provider = createServer((request) => fault(request, giveUp)).listen(0, "127.0.0.1");
    await once(provider, "listening");
    const pay = () =>
      fetch(`http://127.0.0.1:${(provider.address() as any).port}`, { signal: giveUp.signal }).catch((cause) => {
        throw new OrmError("The payment failed.", { cause });
      });
    await rejection(new OrmCalls(pay).external("key"), OrmError);
    provider.close().closeAllConnections();
    await rejection(new OrmCalls(mustNotRun).external("key"), OutcomeUnknownError);
  });
}

for (const [who, method] of Object.entries({ callers: "transactional", "the policy": "retried" })) {
  test(`four keys that conflict on one row make four increments, when ${who} can retry`, async () => {
    const allHaveRead = gate();
    let reads = 0;
    const calls = new OrmCalls(async () => {
      const run = throughDrizzle(managedClient().get());
      const { rows } = await run("select count from counter");
      if (++reads === 4) allHaveRead.open();
      await allHaveRead.opened;
      await run(`update counter set count = ${rows[0].count + 1}`);
    });
    const keys = Array.from({ length: 4 }, () => randomUUID());
    const outcomes = await Promise.allSettled(keys.map((key) => calls[method](key)));
    assert.is(outcomes.filter(({ status }) => status === "fulfilled").length, method === "retried" ? 4 : 1);
    for (const key of keys) await calls[method](key);
    assert.equal((await ledger.outside.query("select count from counter")).rows, [{ count: 4 }]);
  });
}

test.run();
