import { deepStrictEqual as equal, match, ok, throws } from "node:assert/strict";
import {
  configure,
  currentOperation,
  Deduplicated,
  type Deduplication,
  IdempotencyKey,
  InFlightError,
  InvalidArgumentError,
  InvalidKeyError,
  KeyConflictError,
  OutcomeUnknownError,
  type Runtime,
  withTenant,
} from "onceward";
import { suite } from "uvu";
import { eventually, rejection, warningsDuring } from "../harness/expect.js";
import { Calls, eventLog, heldBody, mustNotRun } from "../records/calls.js";
import { STORES } from "../stores/stores.js";

class Declined extends Error {
  readonly socket = { close() {} };

  constructor(readonly details: { at: Date; amount: bigint }) {
    super(`declined ${details.amount}`);
    this.name = "Declined";
  }
}
class Stolen extends Declined {}
class Expired extends Declined {}
class Busy extends Error {}
class OverLimit extends Error {
  #limit = 500;

  get limit() {
    return this.#limit;
  }
}

const DETAILS = { at: new Date(0), amount: 5n };
const SCOPE = "Calls.deduplicated";

class Desk extends Calls {
  @Deduplicated()
  async typed(_order: string, _key: IdempotencyKey, _reason = "none"): Promise<number> {
    return ++this.runs;
  }

  @Deduplicated()
  async notify(@IdempotencyKey _key: string): Promise<void> {
    await this.body();
  }

  @Deduplicated({ policy: "brief", scope: "Calls.deduplicated" })
  async brief(@IdempotencyKey _key: string): Promise<any> {
    return this.body();
  }

  @Deduplicated({ policy: "renamed", scope: "Calls.deduplicated" })
  async renamed(@IdempotencyKey _key: string): Promise<any> {
    return this.body();
  }
}

const deduplication = {
  default: {
    waitTimeout: "PT2M",
    finalErrors: [Declined, Stolen, OverLimit, DOMException, (error) => error?.status === 402 || error === "no"],
    retryableErrors: [Busy, (error) => error.code === "ECONNREFUSED"],
  },
  brief: { retention: "PT0.05S", codec: "json" },
  renamed: { namespace: "default", waitTimeout: "PT0S" },
};

async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = [];
  for await (const item of items) list.push(item);
  return list;
}

for (const [name, createStore] of Object.entries(STORES)) {
  const it = suite(`@Deduplicated on the ${name} store`);
  const log = eventLog();
  const duplicate = new Desk(mustNotRun);
  let runtime: Runtime;
  let operator: Deduplication;
  let desk: Desk;
  let key: string;
  const failWith = (error: unknown, wanted = key) =>
    rejection(new Calls(() => Promise.reject(error)).deduplicated(wanted));
  const replayOf = async (error: unknown) => {
    const { key } = new Calls();
    ok((await failWith(error, key)) === error);
    return await rejection(duplicate.deduplicated(key));
  };
  const leftUnknown = async () => {
    await failWith(new Error("timed out"));
    return await operator.status(SCOPE, key);
  };

  it.before(async () => {
    runtime = await configure({ store: await createStore(), deduplication, listeners: [log.listener] });
    operator = runtime.deduplication();
  });
  it.before.each(() => {
    desk = new Desk(() => ({ at: new Date(desk.runs) }));
    key = desk.key;
    log.take();
  });
  it.after(() => runtime.close());

  it("runs a burst once, and replays a structured result", async () => {
    const results = await Promise.all(Array.from({ length: 20 }, () => desk.deduplicated(key, { a: 1, b: 2 })));
    equal(results, Array(20).fill({ at: new Date(1) }));
    equal(await duplicate.deduplicated(key, { b: 2, a: 1, c: undefined }, undefined), { at: new Date(1) });
    equal([await desk.notify(key), await duplicate.notify(key)], [undefined, undefined]);
  });

  it("finds the key by its type, and hashes arguments before their defaults", async () => {
    equal([await desk.typed("order", key), await desk.typed("order", key, undefined)], [1, 1]);
    await rejection(desk.typed("order", key, "none"), KeyConflictError);
    await rejection(desk.typed("other", key), KeyConflictError);
    await rejection(desk.typed("order", undefined as any), InvalidKeyError);
  });

  it("hashes arguments before the body can change them", async () => {
    const order = { total: 1 };
    await new Calls(() => order.total++).deduplicated(key, order);
    equal(await duplicate.deduplicated(key, { total: 1 }), 1);
  });

  it("divides keys by namespace, tenant and kind, and keeps them across a rename", async () => {
    await new Calls(() => "first").deduplicated(key);
    equal(await duplicate.renamed(key), "first");
    equal(await new Desk(() => "namespace").brief(key), "namespace");
    equal(await withTenant("a", () => new Calls(() => "tenant").deduplicated(key)), "tenant");
    equal((await runtime.execute({ scope: SCOPE, key }, () => "kind")).value, "kind");
  });

  it("refuses other arguments in every state of the record", async () => {
    const endings = {
      completed: (held) => held.finish(),
      failed: (held) => held.fail(new Declined(DETAILS)),
      unknown: (held) => held.fail(new Error()),
    };
    for (const [state, end] of Object.entries(endings)) {
      const held = heldBody();
      const first = new Calls(held.body).deduplicated(state, 1).catch(() => {});
      await rejection(duplicate.deduplicated(state, 2), KeyConflictError);
      await held.started;
      equal((await operator.status(SCOPE, state)).state, "running");
      await rejection(duplicate.deduplicated(state, 2), KeyConflictError);
      end(held);
      await first;
      equal((await operator.status(SCOPE, state)).state, state);
      await rejection(duplicate.deduplicated(state, 2), KeyConflictError);
    }
    equal(log.take().filter((event) => event === "conflict:other-arguments").length, 9);
  });

  it("waits no longer than the policy's waitTimeout", async () => {
    const held = heldBody();
    const first = new Calls(held.body).deduplicated(key);
    await held.started;
    await rejection(duplicate.renamed(key), InFlightError);
    held.finish();
    await first;
  });

  it("replays a final error with its class, message and data fields", async () => {
    const replayed = await replayOf(new Declined(DETAILS));
    ok(replayed instanceof Declined);
    equal([replayed.message, { ...replayed }], ["declined 5", { name: "Declined", details: DETAILS }]);
    equal(log.take(), ["acquired", "failed:final-error", "replayed"]);
  });

  it("replays the closest listed class", async () => {
    equal((await replayOf(new Stolen(DETAILS))).constructor, Stolen);
    equal((await replayOf(new Expired(DETAILS))).constructor, Declined);
  });

  it("replays what a listed class shows through getters", async () => {
    equal((await replayOf(new OverLimit())).limit, 500);
    const { name, message, code } = await replayOf(new DOMException("stopped", "AbortError"));
    equal([name, message, code], ["AbortError", "stopped", 20]);
  });

  it("replays whatever a predicate calls final", async () => {
    const replayed = await replayOf(Object.assign(new TypeError("pay first"), { status: 402 }));
    equal([replayed.name, replayed.message, replayed.status], ["TypeError", "pay first", 402]);
    equal(await replayOf({ status: 402 }), { status: 402 });
    equal(await replayOf("no"), "no");
  });

  it("frees the key after a retryable error", async () => {
    await failWith(new Busy());
    await failWith({ code: "ECONNREFUSED" });
    equal((await operator.status(SCOPE, key)).state, "absent");
    await desk.deduplicated(key, "other arguments");
    equal(desk.runs, 1);
  });

  it("never runs again after any other error, for waiters either", async () => {
    const held = heldBody();
    const first = rejection(new Calls(held.body).deduplicated(key));
    await held.started;
    const waiter = rejection(desk.deduplicated(key), OutcomeUnknownError);
    held.fail(new Error("timed out"));
    equal((await first).message, "timed out");
    await waiter;
    await rejection(desk.deduplicated(key), OutcomeUnknownError);
    equal(desk.runs, 0);
    equal(log.take(), ["acquired", "failed:outcome-unknown", "conflict:outcome-unknown", "conflict:outcome-unknown"]);
  });

  it("counts a predicate that throws as no match", async () => {
    const [warning] = await warningsDuring(() => failWith(undefined));
    equal([warning.code, (await operator.status(SCOPE, key)).state], ["ONCEWARD_PREDICATE_FAILED", "unknown"]);
  });

  it("forgets a finished call after retention, but never an unknown one", async () => {
    await rejection(new Desk(() => Promise.reject(new Error())).brief(`${key}!`));
    await new Desk(() => "first").brief(key);
    await eventually(async () => (await new Desk(() => "second").brief(key)) === "second");
    await rejection(duplicate.brief(`${key}!`), OutcomeUnknownError);
  });

  it("tells an operator about an unknown outcome, without the error's other fields", async () => {
    let operationId;
    const failing = new Calls(() => {
      operationId = currentOperation().id;
      throw Object.assign(new RangeError("timed out"), { code: "ETIMEDOUT", authorization: "secret" });
    });
    await rejection(withTenant("t", () => failing.deduplicated(key)));
    const { startedAt, error, attempt: _, ...rest } = await withTenant("t", () => operator.status(SCOPE, key));
    equal(rest, { state: "unknown", tenant: "t", scope: SCOPE, key, operationId });
    equal([error?.name, error?.message, { ...error }], ["RangeError", "timed out", { code: "ETIMEDOUT" }]);
    ok(Math.abs(Date.now() - Number(startedAt)) < 600_000);
    equal((await operator.status(SCOPE, key)).state, "absent");
  });

  it("lists unknown outcomes by tenant and age, while they are being settled", async () => {
    const keys = Array.from({ length: 450 }, (_, index) => `${index}`);
    await withTenant(key, () => Promise.all(keys.map((each) => failWith(new Error(), each))));
    const count = async (options, policy = operator) =>
      (await all(policy.listUnknown(options))).filter(({ tenant }) => tenant === key).length;
    equal(await count({ allTenants: true }), 450);
    equal(await count({}), 0);
    equal(await count({ allTenants: true, olderThan: "PT1H" }), 0);
    equal(await count({ allTenants: true }, runtime.deduplication("brief")), 0);

    const listed: string[] = [];
    await withTenant(key, async () => {
      for await (const record of operator.listUnknown()) {
        if (listed.push(record.key) % 50 === 0) ok(await operator.release(record));
      }
    });
    equal(listed.sort(), keys.sort());
    equal(await count({ allTenants: true }), 441);
  });

  it("lists for the tenant of the call, wherever the list is read", async () => {
    await withTenant(key, () => failWith(new Error()));
    const records = await all(withTenant(key, () => operator.listUnknown()));
    equal(
      records.map(({ tenant }) => tenant),
      [key],
    );
  });

  it("resolves an unknown outcome, once", async () => {
    const record = await leftUnknown();
    equal([await operator.resolve(record, 5n), await operator.resolve(record, 6n)], [true, false]);
    equal([await operator.release(record), await duplicate.deduplicated(key)], [false, 5n]);
    await rejection(duplicate.deduplicated(key, "other"), KeyConflictError);
  });

  it("rejects an unknown outcome with an error to replay", async () => {
    ok(await operator.reject(await leftUnknown(), new Declined(DETAILS)));
    equal((await rejection(duplicate.deduplicated(key), Declined)).details, DETAILS);
    ok((await operator.status(SCOPE, key)).error instanceof Declined);
  });

  it("releases only the attempt that the operator saw", async () => {
    const stale = await leftUnknown();
    ok(await operator.release(stale));
    equal((await operator.status(SCOPE, key)).state, "absent");
    const current = await leftUnknown();
    equal([await operator.release(stale), await operator.release(current)], [false, true]);
    await desk.deduplicated(key);
    equal(desk.runs, 1);
  });

  it("refuses a wrong request from an operator, and changes nothing", async () => {
    equal(await operator.resolve(await operator.status(SCOPE, key), 1), false);
    const record = await leftUnknown();
    match((await rejection(operator.resolve(record, mustNotRun), InvalidArgumentError)).message, /is a function/);
    await rejection(operator.release(key as any), InvalidArgumentError);
    await rejection(operator.release({ ...record, attempt: "latest" }), InvalidArgumentError);
    throws(() => operator.listUnknown({ olderThan: "1h" }), InvalidArgumentError);
    throws(() => runtime.deduplication("missing"), InvalidArgumentError);
    equal((await operator.status(SCOPE, key)).state, "unknown");
  });

  it.run();
}
