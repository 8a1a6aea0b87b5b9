import { deepStrictEqual as equal, match, ok, throws } from "node:assert/strict";
import { inspect } from "node:util";
import {
  ConfigurationError,
  configure,
  Deduplicated,
  type IdempotencyKey,
  Idempotent,
  InvalidTenantError,
  NotConfiguredError,
  withTenant,
} from "onceward";
import { method } from "onceward/generated";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { Calls, heldBody, mustNotRun } from "../records/calls.js";
import { withRuntime } from "../stores/stores.js";

export class Demanding {
  @Idempotent({ key: "#key", codec: "text" })
  async first(key: string): Promise<string> {
    return key;
  }

  @Deduplicated({ policy: "commands" })
  async second(_key: IdempotencyKey): Promise<void> {}
}

const text = { encode: String, decode: (bytes) => Buffer.from(bytes).toString() };
const options = (more = {}) => ({ store: memory(), codecs: { text }, deduplication: { commands: {} }, ...more });
const faultsOf = async (given) => (await rejection(configure(given), ConfigurationError)).faults;

test("a call before configure, during it or after close rejects, and does not run", async () => {
  const calls = new Calls();
  await rejection(calls.idempotent("key"), NotConfiguredError);
  const starting = configure(options());
  await rejection(calls.deduplicated("key"), NotConfiguredError);
  const runtime = await starting;
  await runtime.close();
  await rejection(calls.idempotent("key"), NotConfiguredError);
  await withRuntime(options(), () =>
    rejection(runtime.execute({ scope: "s", key: 1 }, mustNotRun), NotConfiguredError),
  );
  equal(calls.runs, 0);
});

test("every fault of the options and of the loaded methods is reported at once", async () => {
  const faults = await faultsOf({
    stor: memory(),
    schema: 'a"b',
    migrate: "false",
    idempotency: { defaultTtl: "24h", defaultLease: "PT0S", defaultWait: 5, completionMode: "joined" },
    codecs: { json: text, half: { encode: String } },
    deduplication: { other: { codec: "yaml", retention: "P1M", effects: "none", finalErrors: ["Declined"] } },
    tenant: "acme",
    listeners: () => {},
    maxResultBytes: 0,
    encryption: { keys: ["hunter2"] },
  });
  const expected = [
    /^`stor` is not an option/,
    /^`store` is required/,
    /^`schema` must be/,
    /^`migrate` must be true or false/,
    /^`idempotency.defaultTtl` .* Did you mean "PT24H"\?$/,
    /^`idempotency.defaultLease` .* longer than zero/,
    /^`idempotency.defaultWait` must be an ISO-8601/,
    /^`idempotency.completionMode` must be one of/,
    /^`codecs.json` is built in/,
    /^`codecs.half` must be/,
    /^`deduplication.other.codec` names the codec "yaml"/,
    /^`deduplication.other.retention` .* no fixed length/,
    /^`deduplication.other.effects` must be one of/,
    /^`deduplication.other.finalErrors` must be/,
    /^`tenant` must be a function/,
    /^`listeners` must be an array/,
    /^`maxResultBytes` must be/,
    /^`encryption.keys` must be/,
    /^Demanding.first names the codec "text"/,
    /^Demanding.second names the policy "commands"/,
  ];
  for (const pattern of expected) equal(faults.filter((fault) => pattern.test(fault)).length, 1, String(pattern));
  equal(faults.length, expected.length);
  ok(!faults.join().includes("hunter2"));
});

test("nothing falls back to memory, and a connection string is no store", async () => {
  match((await faultsOf(undefined))[0], /`store` is required/);
  const faults = await faultsOf(options({ store: "postgres://app:hunter2@127.0.0.1/app" }));
  equal(faults, ["`store` must be what postgres(), embedded() or memory() returns."]);
});

test("two final error classes may not share a name", async () => {
  const named = () => class Declined extends Error {};
  const [fault] = await faultsOf(options({ deduplication: { commands: { finalErrors: [named(), named()] } } }));
  match(fault, /two classes with one name/);
});

test("one runtime is active at a time, and a method follows the current one", async () => {
  const calls = new Calls();
  const [first, second] = [configure(options()), configure(options())];
  match((await rejection(second, ConfigurationError)).message, /already active/);
  await calls.idempotent("key");
  await (await first).close();
  await withRuntime(options(), () => calls.idempotent("key"));
  equal(calls.runs, 2);
});

test("close turns new calls away, and waits for running ones, their nested calls and their waiters", async () => {
  const runtime = await configure(options());
  const held = heldBody();
  const running = new Calls(() => held.body().then(() => new Calls().deduplicated("nested"))).idempotent("key");
  const waiter = new Calls(mustNotRun).idempotent("key");
  await held.started;
  let isClosed = false;
  const closing = Promise.all([runtime.close(), runtime.close()]).then(() => (isClosed = true));
  await rejection(new Calls().idempotent("new"), NotConfiguredError);
  await new Promise(setImmediate);
  equal(isClosed, false);
  held.finish();
  equal(await Promise.all([running, waiter, closing]), ["result", "result", true]);
});

test("the tenant is read at each call, and withTenant overrides it across awaits", async () => {
  let tenant: unknown = "a";
  const calls = new Calls(() => calls.runs);
  await withRuntime(options({ tenant: () => tenant }), async () => {
    const first = calls.idempotent("key");
    tenant = 0;
    equal([await first, await calls.idempotent("key")], [1, 2]);
    const later = () => new Promise(setImmediate).then(() => calls.idempotent("key"));
    equal(await Promise.all([withTenant("a", later), later()]), [1, 2]);
    equal(await withTenant("a", () => new Calls(later).deduplicated("outer")), 1);
  });
});

test("a call with no usable tenant is refused", async () => {
  const sources = [() => undefined, () => null, () => "", async () => "a", () => ({ id: 1 }), mustNotRun];
  for (const tenant of sources) {
    await withRuntime(options({ tenant }), async (runtime) => {
      await rejection(new Calls(mustNotRun).idempotent("key"), InvalidTenantError);
      await rejection(new Calls(mustNotRun).deduplicated("key"), InvalidTenantError);
      await rejection(runtime.deduplication().status("scope", "key"), InvalidTenantError);
      equal(await withTenant("a", () => new Calls().idempotent("key")), "result");
    });
  }
  throws(() => withTenant(undefined as any, mustNotRun), InvalidTenantError);
});

test("a runtime shows no secret when it is logged", async () => {
  const key = "ab".repeat(32);
  await withRuntime(options({ encryption: { keys: [key] } }), async (runtime) => {
    equal(inspect([runtime, runtime.deduplication()], { showHidden: true }).match(/ab ?ab/), null);
  });
});

test("code from another package is refused for a taken default scope, or another plan format", async () => {
  await withRuntime(options(), async () => {
    const plan = { format: 1, name: "Demanding.first", idempotent: { scope: "Demanding.first" } };
    throws(
      () => method({ ...plan, origin: "billing/demanding.ts" }),
      /billing\/demanding.ts has the same default scope/,
    );
    throws(() => method({ ...plan, format: 0 }), /Rebuild it/);
  });
});

// Last, since a class that has loaded is checked by every later configure.
test("a class loaded later is checked as it loads", async () => {
  const load = () => require("./late.js");
  await withRuntime(options(), async () => throws(load, /ConfigurationError: Late.run names the codec "late"/));
  const { Late } = await withRuntime(options({ codecs: { text, late: text } }), async () => load());
  equal(await withRuntime(options({ codecs: { text, late: text } }), () => new Late().run("key")), "key");
  equal((await faultsOf(options())).length, 1);
});

test.run();
