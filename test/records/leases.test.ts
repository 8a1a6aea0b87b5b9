import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { once } from "node:events";
import { mock } from "node:test";
import {
  currentOperation,
  InFlightError,
  LeaseLostError,
  OutcomeUnknownError,
  type Runtime,
  StoreUnavailableError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { Client, Pool } from "pg";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, gate, rejection, warningsDuring } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";
import { withRuntime } from "../stores/stores.js";
import { Calls, eventLog, heldBody, mustNotRun } from "./calls.js";

const log = eventLog();
let url: string;
let proxy: FaultProxy;

test.before(async () => {
  url = await freshDatabase();
  proxy = await FaultProxy.start(url);
});
test.after(() => proxy.close());

function scenario(name: string, defaultLease: string, action: (runtime: Runtime) => Promise<unknown>) {
  test(name, async () => {
    proxy.restore();
    const store = postgres({ connectionString: proxy.url });
    await withRuntime({ store, idempotency: { defaultLease }, listeners: [log.listener] }, async (runtime) => {
      await query(url, "truncate onceward.records");
      log.take();
      await action(runtime);
    });
  });
}

/** As another process would leave the record after taking it over. */
const takeOver = () =>
  query(url, "update onceward.records set owner = gen_random_uuid(), expires_at = now() + interval '1 hour'");

for (const method of ["idempotent", "deduplicated"] as const) {
  for (const statement of [/\.claim\(/, /\.complete\(/]) {
    scenario(`${method}: a lost reply to ${statement} changes nothing`, "PT2M", async () => {
      const calls = new Calls();
      const lost = proxy.loseReplyTo(statement);
      equal([await calls[method](calls.key), await calls[method](calls.key), calls.runs], ["result", "result", 1]);
      await lost;
      equal(log.take(), ["acquired", "executed", "replayed"]);
    });
  }

  // The first of a burst goes alone, and the rest as arrays.
  for (const statement of [/claim new/, /claim new.*unnest/s]) {
    scenario(`${method}: amid new keys, a lost reply to ${statement} changes nothing`, "PT2M", async () => {
      const calls = new Calls();
      await calls[method]("makes new keys the rule");
      const lost = proxy.loseReplyTo(statement);
      const keys = Array.from({ length: 10 }, (_, index) => `${index}`);
      for (const _round of ["first", "replay"]) {
        equal(new Set(await Promise.all(keys.map((key) => calls[method](key)))), new Set(["result"]));
      }
      await lost;
      equal(calls.runs, 11);
    });
  }

  scenario(`${method}: the body does not run while the store is away`, "PT2M", async () => {
    const calls = new Calls();
    proxy.refuse();
    ok((await rejection(calls[method](calls.key), StoreUnavailableError)).cause);
    equal([calls.runs, log.take()], [0, []]);
    proxy.restore();
    equal(await calls[method](calls.key), "result");
  });

  scenario(`${method}: a claim that commits unheard does not block its key`, "PT2M", async () => {
    const calls = new Calls();
    for (let tries = 0; tries < 3; tries++) void proxy.loseReplyTo(/\.claim\(/);
    await rejection(calls[method](calls.key), StoreUnavailableError);
    equal([await calls[method](calls.key), calls.runs], ["result", 1]);
  });
}

scenario("a completion is retried while the lease lasts", "PT2M", async () => {
  const losses = Array.from({ length: 10 }, () => proxy.loseRequest(/\.complete\(/));
  const calls = new Calls();
  equal([await calls.idempotent(calls.key), await calls.idempotent(calls.key)], ["result", "result"]);
  await Promise.all(losses);
  equal(log.take(), ["acquired", "executed", "replayed"]);
});

scenario("a caller whose completion cannot be written still gets its value", "PT0.3S", async () => {
  const calls = new Calls(() => {
    proxy.refuse();
    return "charged";
  });
  const warnings = await warningsDuring(async () => equal(await calls.deduplicated(calls.key), "charged"));
  ok(warnings.some(({ code }) => code === "ONCEWARD_NOT_RECORDED"));
  equal(log.take(), ["acquired", "failed:not-recorded"]);
  proxy.restore();
  await rejection(calls.deduplicated(calls.key), OutcomeUnknownError);
});

scenario("a body's error survives a store that cannot free its key", "PT0.3S", async () => {
  const calls = new Calls(() => {
    proxy.refuse();
    throw new RangeError();
  });
  await rejection(calls.idempotent(calls.key), RangeError);
  equal(log.take(), ["acquired", "failed:not-recorded"]);
});

scenario("the heartbeat outlasts the lease, cut connections and all", "PT0.3S", async () => {
  const held = heldBody();
  const first = new Calls(held.body).idempotent("key");
  await held.started;
  proxy.cut();
  const renewed = "select from onceward.records where expires_at > started_at + interval '1 second'";
  await eventually(async () => (await query(url, renewed)).length);
  held.finish();
  await first;
  equal(log.take(), ["acquired", "executed"]);
});

scenario("an owner whose lease was taken hears of it, keeps its value and records nothing", "PT3S", async () => {
  const calls = new Calls(async () => {
    const { signal } = currentOperation();
    await takeOver();
    if (!signal.aborted) await once(signal, "abort");
    return signal.reason;
  });
  await warningsDuring(async () => ok((await calls.idempotent(calls.key)) instanceof LeaseLostError));
  equal(log.take(), ["acquired", "failed:lease-lost"]);
  equal(await query(url, "select state, payload from onceward.records"), [{ state: "running", payload: null }]);
});

scenario("a waiter is not given the result of an owner that was shut out", "PT2M", async () => {
  const held = heldBody();
  const first = new Calls(held.body).idempotent("key");
  await held.started;
  const waiter = new Calls(mustNotRun).idempotent("key");
  await takeOver();
  await query(url, `update onceward.records set state = 'completed', payload = '=!"heir"'`);
  held.finish("old");
  equal([await first, await waiter], ["old", "heir"]);
});

scenario("the signal aborts when a hanging store lets the lease lapse", "PT0.3S", async () => {
  const calls = new Calls(async () => {
    proxy.hang();
    await once(currentOperation().signal, "abort");
    proxy.restore();
    return "late";
  });
  equal([await calls.idempotent(calls.key), await calls.idempotent(calls.key), calls.runs], ["late", "late", 1]);
});

scenario("a claim that was answered late is renewed before its body starts", "PT0.2S", async () => {
  const blocker = new Client(url);
  await blocker.connect();
  await blocker.query("begin; lock onceward.records");
  proxy.sent = [];
  const hasSent = (name: string) => proxy.sent.some((text) => text.includes(`.${name}(`));
  const call = new Calls(() => hasSent("renew")).idempotent("key");
  await eventually(() => hasSent("claim"));
  await blocker.query("select pg_sleep(0.2)");
  await blocker.end();
  equal(await call, true);
});

scenario("a store that stops answering refuses its callers, queued ones too", "PT2M", async () => {
  const calls = new Calls();
  proxy.hang();
  const keys = Array.from({ length: 5000 }, (_, index) => `${index}`);
  await Promise.all(keys.map((key) => rejection(calls.idempotent(key), StoreUnavailableError)));
  equal(calls.runs, 0);
  proxy.restore();
  equal(await calls.idempotent(calls.key), "result");
});

scenario("duplicates in one process share one claim", "PT2M", async () => {
  const calls = new Calls();
  proxy.sent = [];
  await Promise.all(Array.from({ length: 64 }, () => calls.idempotent(calls.key)));
  equal(proxy.sent.filter((text) => text.includes(".claim(")).length, 1);
});

scenario("calls made together share statements", "PT2M", async () => {
  const calls = new Calls();
  proxy.sent = [];
  await Promise.all(Array.from({ length: 64 }, (_, index) => calls.idempotent(`${index}`)));
  ok(proxy.sent.filter((text) => /claim|complete/.test(text)).length <= 8);
});

scenario("a result that would swell a batch's reply is fetched by itself", "PT2M", async () => {
  const keys = Array.from({ length: 32 }, (_, index) => `${index}`);
  const results = keys.map((key, index) => key.repeat(index < 3 ? 2_000_000 : 1));
  await Promise.all(keys.map((key, index) => new Calls(() => results[index]).idempotent(key)));
  proxy.sent = [];
  const replays = await Promise.all(keys.map((key) => new Calls(mustNotRun).idempotent(key)));
  ok(replays.every((replay, index) => replay === results[index]));
  equal(proxy.sent.filter((text) => text.includes(".claim($1::uuid,")).length, 3);
});

scenario("the ttl counts from completion", "PT2M", async (runtime) => {
  const age = "update onceward.records set started_at = started_at - interval '1 day', purge_at = now() + '1 minute'";
  await runtime.execute({ scope: "ttl", key: 1, ttl: "PT1H" }, () => query(url, age));
  const left = "select expires_at > now() + '55 minutes' and purge_at >= expires_at as kept from onceward.records";
  equal(await query(url, left), [{ kept: true }]);
});

scenario("the application's clock plays no part", "PT2M", async (runtime) => {
  const RealDate = Date;
  const options = { scope: "clock", ttl: "PT10M", waitTimeout: "PT0S" };
  await runtime.execute({ ...options, key: "running" }, () => {});
  await query(url, "update onceward.records set state = 'running'");
  try {
    for (const offset of [-3_600_000, 3_600_000]) {
      const now = () => RealDate.now() + offset;
      globalThis.Date = new Proxy(RealDate, {
        get: (target, name) => (name === "now" ? now : target[name]),
        construct: (target, args) => new target(args[0] ?? now()),
      });
      const { outcome } = await runtime.execute({ ...options, key: "done" }, () => {});
      equal(outcome, offset < 0 ? "executed" : "replayed");
      await rejection(runtime.execute({ ...options, key: "running" }, mustNotRun), InFlightError);
    }
  } finally {
    globalThis.Date = RealDate;
  }
});

scenario("an application's fake timers stall neither a batch nor a waiter", "PT2M", async (runtime) => {
  const options = { scope: "faked", key: 1, waitTimeout: "PT0.02S" };
  mock.timers.enable({ apis: ["setTimeout", "setImmediate"] });
  try {
    await runtime.execute(options, () => rejection(runtime.execute(options, mustNotRun), InFlightError).then(() => {}));
  } finally {
    mock.timers.reset();
  }
  equal(log.take(), ["acquired", "in-flight", "executed"]);
});

scenario("a release whose reply is lost still says that it acted", "PT2M", async (runtime) => {
  await rejection(new Calls(mustNotRun).deduplicated("key"));
  const operator = runtime.deduplication();
  const lost = proxy.loseReplyTo(/\.reconcile\(/);
  equal(await operator.release(await operator.status("Calls.deduplicated", "key")), true);
  await lost;
});

scenario("expired records are purged in the background", "PT2M", async (runtime) => {
  await Promise.all(Array.from({ length: 1200 }, (_, key) => runtime.execute({ scope: "old", key }, () => {})));
  await query(url, "update onceward.records set expires_at = now(), purge_at = now()");
  await runtime.execute({ scope: "new", key: 1 }, () => {});
  await eventually(async () => (await query(url, "select from onceward.records")).length === 1);
  equal((await runtime.execute({ scope: "new", key: 1 }, mustNotRun)).outcome, "replayed");
});

test("calls and heartbeats go on while the application's pool is used up, and close leaves it open", async () => {
  const pool = new Pool({ connectionString: url, max: 1 });
  const client = await pool.connect();
  await withRuntime({ store: postgres({ pool }), idempotency: { defaultLease: "PT0.3S" } }, async () => {
    const renewed = gate();
    const call = new Calls(() => renewed.opened).idempotent("pooled");
    const sql = "select from onceward.records where state = 'running' and expires_at > started_at + '0.3 seconds'";
    await eventually(async () => (await client.query(sql)).rowCount);
    renewed.open();
    await call;
  });
  client.release();
  equal((await pool.query("select 1 as one")).rows, [{ one: 1 }]);
  await pool.end();
});

test.run();
