import { setImmediate as nextTurn } from "node:timers/promises";
import express from "express";
import { afterCommit, configure, Idempotent, JdbcTransaction, NotConfiguredError, type Runtime } from "onceward";
import { idempotent } from "onceward/express";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase } from "../harness/database.js";
import { gate } from "../harness/expect.js";
import { listen } from "../harness/listen.js";
import { memoryInUse } from "../harness/memory.js";
import { assertFresh, Client } from "../http/suite/client.js";

const JOBS = 20_000;
const WARM_UP_JOBS = 4000;
/** About 60 bytes a job. */
const MAX_GROWTH = 1_000_000;
/** Work that is still let in this many times after `close` would have been let in for ever. */
const MAX_CALLS_WHILE_CLOSING = 200;

type Body = () => Promise<unknown>;

class EndlessJobs {
  @Idempotent({ key: "#_key", ttl: "PT0.001S" })
  async run(_key: number, body: Body): Promise<void> {
    await body();
  }

  @JdbcTransaction
  @Idempotent({ key: "#_key", ttl: "PT0.001S", completion: "autonomous" })
  async runInTransaction(_key: number, body: Body): Promise<void> {
    await body();
  }
}

let url: string;
let runtime: Runtime;
let keys = 0;

test.before(async () => {
  url = await freshDatabase();
});
test.before.each(async () => {
  const database = postgres({ connectionString: url });
  runtime = await configure({
    store: memory(),
    transactions: { default: { database }, new: { database, nesting: "new" } },
    http: { caller: "shared", required: false },
  });
});
test.after.each(() => runtime.close());

const call = (body: Body = async () => {}) => new EndlessJobs().run(keys++, body);
const transaction = (body: Body, policy = "default") => runtime.transaction(policy, body);

/** Each is one job: it awaits `work`, and has `startNext` called. No job awaits the next. */
const CHAINS: Record<string, (work: Body, startNext: () => void) => Promise<unknown>> = {
  "from afterCommit in a method": (work, startNext) =>
    new EndlessJobs().runInTransaction(keys++, () => work().then(() => afterCommit(startNext))),
  "from afterCommit in a bare transaction": (work, startNext) =>
    transaction(() => work().then(() => afterCommit(startNext))),
  "that has a duplicate waiting": (work, startNext) => {
    const key = keys++;
    const job = () => new EndlessJobs().runInTransaction(key, () => work().then(() => afterCommit(startNext)));
    return Promise.all([job(), job()]);
  },
  "from a timer": (work, startNext) => call(() => work().then(() => void setImmediate(startNext))),
  "from an @Idempotent body": (work, startNext) => call(() => work().then(startNext)),
  'with nesting "new"': (work, startNext) => transaction(() => work().then(startNext), "new"),
};

/** Runs jobs until `work` gives false, and then resolves to undefined, or until one fails, and gives its error. */
function runChain(job: (typeof CHAINS)[string], work: (number: number) => Promise<boolean>): Promise<unknown> {
  const ended = gate<unknown>();
  let number = 0;
  let goesOn = true;
  const step = async () => {
    await nextTurn();
    goesOn = await work(++number);
  };
  const startNext = () => (goesOn ? void job(step, startNext).catch(ended.open) : ended.open(undefined));
  startNext();
  return ended.opened;
}

for (const [name, job] of Object.entries(CHAINS)) {
  test(`memory stays flat while each job starts the next ${name}`, async () => {
    const inUse: number[] = [];
    const error = await runChain(job, async (number) => {
      if (number % 500 === 0) await runtime.purge();
      if (number === WARM_UP_JOBS || number === JOBS) inUse.push(await memoryInUse());
      return number < JOBS;
    });
    assert.is(error, undefined);
    assert.ok(inUse[1] - inUse[0] < MAX_GROWTH, `it grew by ${inUse[1] - inUse[0]} bytes`);
  });

  test(`close ends a chain in which each job starts the next ${name}`, async () => {
    const underWay = gate();
    const ended = runChain(job, async (number) => {
      if (number === 5) underWay.open();
      return number < MAX_CALLS_WHILE_CLOSING;
    });
    await underWay.opened;
    await runtime.close();
    assert.instance(await ended, NotConfiguredError, "the chain was never refused");
  });
}

async function respondAfter(body: Body, key: string | null) {
  const app = express().post("/work", idempotent({ scope: "endless" }), async (_request, response) => {
    await body();
    response.status(201).end();
  });
  const server = await listen(app);
  assertFresh(await new Client(server.port).send({ key }).finally(server.close));
}

/** Begins to close at once, while another call keeps the runtime from being closed until `pending` settles. */
function closeAfter(pending: Promise<unknown>) {
  return Promise.all([call(() => pending), runtime.close()]);
}

const STARTERS: Record<string, (body: Body) => Promise<unknown>> = {
  "an @Idempotent method": call,
  "runtime.execute": (body) => runtime.execute({ scope: "endless", key: keys++ }, body),
  "a transaction": transaction,
  "an afterCommit callback": (body) => transaction(async () => afterCommit(body)),
  "an HTTP handler with a key": (body) => respondAfter(body, "key"),
  "an HTTP handler with no key": (body) => respondAfter(body, null),
};

for (const [name, start] of Object.entries(STARTERS)) {
  test(`close refuses a loop that was started in ${name}, which has ended`, async () => {
    const [closing, refusal] = [gate(), gate<unknown>()];
    const loop = async () => {
      await closing.opened;
      for (let calls = 0; calls < MAX_CALLS_WHILE_CLOSING; calls++) await transaction(nextTurn, "new");
    };
    await start(async () => void loop().then(refusal.open, refusal.open));

    await Promise.all([closeAfter(refusal.opened), closing.open()]);
    assert.instance(await refusal.opened, NotConfiguredError, "the loop was never refused");
  });
}

for (const [name, start] of Object.entries(STARTERS)) {
  test(`during close, ${name} that is still running can make calls, and so can its afterCommit callback`, async () => {
    const [entered, closing] = [gate(), gate()];
    const made: string[] = [];
    const noting = (place: string) => () => call(async () => made.push(place));
    const running = start(async () => {
      entered.open();
      await closing.opened;
      await noting("body")();
      await transaction(async () => afterCommit(noting("callback")));
    });
    await entered.opened;
    await Promise.all([closeAfter(running), closing.open()]);
    assert.equal(made, ["body", "callback"]);
  });
}

test("during close, the callback of a deeply nested call may still make a call", async () => {
  const closing = gate();
  let isSent = false;
  const nest = (depth: number): Promise<unknown> =>
    transaction(async () => (depth > 0 ? nest(depth - 1) : afterCommit(() => call(async () => (isSent = true)))));
  const running = call(() => closing.opened.then(() => nest(8)));
  const closed = runtime.close();
  closing.open();
  await Promise.all([running, closed]);
  assert.ok(isSent);
});

test.run();
