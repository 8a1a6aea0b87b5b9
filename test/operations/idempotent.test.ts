import { deepStrictEqual as equal, match, notEqual, ok, throws } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  configure,
  currentOperation,
  Idempotent,
  InFlightError,
  InvalidArgumentError,
  InvalidKeyError,
  NoOperationError,
  ReplayUnavailableError,
  type Runtime,
  withTenant,
} from "onceward";
import { suite } from "uvu";
import { eventually, rejection, warningsDuring } from "../harness/expect.js";
import { Calls, eventLog, heldBody, mustNotRun } from "../records/calls.js";
import { STORES } from "../stores/stores.js";

const MIB = 1024 * 1024;

class Till extends Calls {
  @Idempotent({ key: "#p0", codec: "json" })
  async charge(_key: any, _amount = 0): Promise<any> {
    return this.body();
  }

  @Idempotent({ key: "#p0", codec: "json" })
  async refund(_key: string): Promise<any> {
    return this.body();
  }

  @Idempotent({ key: "#p0", codec: "json", scope: "Till.charge" })
  async chargeRenamed(_key: string): Promise<any> {
    return this.body();
  }

  @Idempotent({ key: "#p0.user + ':' + #p0.id" })
  async consume(_message: { user: string; id: string }): Promise<void> {
    this.runs++;
  }

  @Idempotent({ key: "#p0", codec: "json", waitTimeout: "PT0S" })
  async impatient(_key: string): Promise<any> {
    return this.body();
  }

  @Idempotent({ key: "#p0", codec: "json", ttl: "PT0.05S" })
  async fleeting(_key: string): Promise<number> {
    return ++this.runs;
  }

  @Idempotent({ key: "#p0", codec: "reversed" })
  async custom(_key: string): Promise<string> {
    return this.body();
  }
}

const codecs = {
  // It works in place, which must not reach the stored bytes or another duplicate.
  reversed: {
    encode: (text: string) => Buffer.from(text).reverse(),
    decode: (bytes: Uint8Array) => Buffer.from(bytes.reverse()).toString(),
  },
  unreadable: { encode: String, decode: mustNotRun },
  unwritable: { encode: mustNotRun, decode: String },
  malformed: { encode: () => "\ud800", decode: String },
};

for (const [name, createStore] of Object.entries(STORES)) {
  const it = suite(`@Idempotent on the ${name} store`);
  const log = eventLog();
  let runtime: Runtime;
  let till: Till;
  let key: string;

  it.before(async () => {
    const idempotency = { defaultWait: "PT2M" };
    runtime = await configure({ store: await createStore(), codecs, idempotency, listeners: [log.listener] });
  });
  it.before.each(() => {
    till = new Till(() => ++till.runs);
    key = till.key;
    log.take();
  });
  it.after(() => runtime.close());

  it("runs once, whatever the other arguments are", async () => {
    equal([await till.charge(key, 5), await till.charge(key, 6), await till.charge(`${key}!`)], [1, 1, 2]);
    equal(log.take(), ["acquired", "executed", "replayed", "acquired", "executed"]);
  });

  it("replays a falsy result as that very value", async () => {
    for (const value of [0, false, "", null, undefined]) {
      const once = new Till(() => value);
      equal(await once.charge(once.key), value);
      equal(await new Till(mustNotRun).charge(once.key), value);
    }
  });

  it("gives each of a burst its own copy of one run's result", async () => {
    const calls = new Calls(() => ({ items: [1] }));
    const results = await Promise.all(Array.from({ length: 64 }, () => calls.idempotent(key)));
    equal(calls.runs, 1);
    equal(new Set(results.map(({ items }) => items)).size, 64);
    for (const result of results) result.items.push(2);
    equal(await calls.idempotent(key), { items: [1] });
  });

  it("just returns from a duplicate of a void method", async () => {
    await till.consume({ user: "u", id: key });
    equal([await till.consume({ user: "u", id: key }), till.runs], [undefined, 1]);
  });

  it("keeps methods and tenants apart, and a renamed method's history together", async () => {
    equal([await till.charge(key), await till.refund(key), await till.chargeRenamed(key)], [1, 2, 1]);
    const as = (tenant) => withTenant(tenant, () => till.charge(key));
    equal([await as("a"), await as(7), await as("a"), await as("7")], [3, 4, 3, 4]);
  });

  it("takes a number, a bigint and their text for one key, and keeps other keys exact", async () => {
    equal([await till.charge(42), await till.charge(42n), await till.charge("42")], [1, 1, 1]);
    equal([await till.charge("a"), await till.charge("A"), await till.charge("a ")], [2, 3, 4]);
    equal(await till.charge("😀".repeat(255)), 5);
  });

  it("refuses a bad key alone, before the body", async () => {
    const bad = [null, undefined, Number.NaN, "", " \t", "x".repeat(256), "\ud800", "a\0b", {}, true, 2 ** 53];
    const [good] = await Promise.all([
      till.charge(key),
      ...bad.map((each) => rejection(till.charge(each), InvalidKeyError)),
    ]);
    equal([good, till.runs], [1, 1]);
  });

  it("never lets messages that lack the key's field share a record", async () => {
    for (const message of [{ user: "u" }, { user: "u" }, { user: "u", id: null }, { user: "u", id: {} }, undefined]) {
      await rejection(till.consume(message as any), InvalidKeyError);
    }
    equal([till.runs, log.take()], [0, []]);
  });

  it("passes the body's error on untouched, and frees the key", async () => {
    const failure = new Error("declined");
    ok((await rejection(new Till(() => Promise.reject(failure)).charge(key))) === failure);
    equal(await till.charge(key), 1);
    equal(log.take(), ["acquired", "failed:released", "acquired", "executed"]);
  });

  it("hands a failed call's key to exactly one waiter", async () => {
    const held = heldBody();
    const first = rejection(new Till(held.body).charge(key));
    await held.started;
    const waiters = Promise.all(Array.from({ length: 10 }, () => till.charge(key)));
    held.fail(new Error());
    await first;
    equal(await waiters, Array(10).fill(1));
  });

  it("turns duplicates away after waitTimeout, and they free nothing", async () => {
    const held = heldBody();
    const first = new Till(held.body).impatient(key);
    await held.started;
    ok((await rejection(till.impatient(key), InFlightError)).retryAfterMs > 0);
    const briefly = { scope: "Till.impatient", key, waitTimeout: "PT0.03S" };
    await rejection(runtime.execute(briefly, mustNotRun), InFlightError);
    held.finish("first");
    equal([await first, await till.impatient(key)], ["first", "first"]);
    equal(log.take(), ["acquired", "in-flight", "in-flight", "executed", "replayed"]);
  });

  it("runs again once the ttl has passed", async () => {
    await till.fleeting(key);
    await eventually(async () => (await till.fleeting(key)) === 2);
  });

  it("uses a custom codec", async () => {
    const calls = new Till(() => "abc");
    equal(await Promise.all([calls.custom(key), calls.custom(key), calls.custom(key)]), ["abc", "abc", "abc"]);
    equal([await till.custom(key), await till.custom(key)], ["abc", "abc"]);
  });

  it("never runs again for a result that cannot be kept", async () => {
    const cases = [
      ["json", { at: new Date(0) }, /\["at"\] is an instance of Date/],
      ["structured", [() => {}], /\[0\] is a function/],
      ["json", "x".repeat(4 * MIB - 1), /over maxResultBytes \(4194304\)/],
      ["json", "€".repeat(Math.ceil((4 * MIB) / 3)), /over maxResultBytes \(4194304\)/],
      ["unwritable", "a", /The body ran/],
      ["malformed", "a", /well-formed/],
    ] as const;
    for (const [codec, value, reason] of cases) {
      const options = { scope: "unkept", key: randomUUID(), codec };
      const [warning] = await warningsDuring(async () => {
        ok((await runtime.execute(options, () => value)).value === value);
      });
      equal(warning.code, "ONCEWARD_RESULT_NOT_KEPT");
      match(warning.message, reason);
      await rejection(runtime.execute(options, mustNotRun), ReplayUnavailableError);
    }
  });

  it("keeps text of three bytes a character whole, when results are recorded together", async () => {
    const results = Array.from({ length: 8 }, (_, index) => "€".repeat(500 + index));
    const prefix = new Calls().key;
    await Promise.all(results.map((result, index) => new Calls(() => result).idempotent(prefix + index)));
    const replays = results.map((_, index) => new Calls(mustNotRun).idempotent(prefix + index));
    equal(await Promise.all(replays), results);
  });

  it("keeps a result of exactly maxResultBytes", async () => {
    const value = "x".repeat(4 * MIB - 2);
    await new Till(() => value).charge(key);
    ok((await till.charge(key)) === value);
  });

  it("never runs again for a result that cannot be decoded", async () => {
    const options = { scope: "unread", key, codec: "unreadable" };
    await runtime.execute(options, () => "a");
    await rejection(
      runtime.execute(options, () => "b"),
      ReplayUnavailableError,
    );
    equal(log.take(), ["acquired", "executed", "conflict:replay-unavailable"]);
  });

  it("gives the body an operation id that is the same on a retry, and differs with the identity", async () => {
    const failing = new Till(() => sleep(1).then(() => Promise.reject(currentOperation().id)));
    const id = await rejection(failing.charge(key));
    match(id, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    equal(await rejection(failing.charge(key)), id);
    notEqual(await rejection(failing.refund(key)), id);
    notEqual(await rejection(failing.charge(`${key}!`)), id);
    notEqual(await rejection(withTenant("a", () => failing.charge(key))), id);
    throws(currentOperation, NoOperationError);
  });

  it("gives a nested call an operation of its own", async () => {
    const inner = new Till(() => currentOperation().id);
    const outer = new Till(async () => [currentOperation().id, await inner.refund(key), currentOperation().id]);
    const [before, nested, after] = await outer.charge(key);
    ok(before === after && before !== nested);
  });

  it("runs plain functions on the same records, and says which call ran", async () => {
    const value = new Map([[1n, new Date(0)]]);
    equal(await runtime.execute({ scope: "plain", key }, () => value), { outcome: "executed", value });
    equal(await runtime.execute({ scope: "plain", key }, mustNotRun), { outcome: "replayed", value });
    await till.charge(key);
    equal(await runtime.execute({ scope: "Till.charge", key }, mustNotRun), { outcome: "replayed", value: 1 });
  });

  it("refuses wrong options to execute, naming each", async () => {
    const refusal = async (options) =>
      (await rejection(runtime.execute(options, mustNotRun), InvalidArgumentError)).message;
    match(await refusal({ key, ttl: "30s", wait: 1 }), /execute\.wait.*execute\.ttl.*"PT30S".*execute\.scope/);
    match(await refusal({ scope: "plain", key, codec: "yaml" }), /codec "yaml"/);
    await rejection(runtime.execute({ scope: "plain" } as any, mustNotRun), InvalidKeyError);
  });

  it.run();
}
