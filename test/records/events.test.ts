import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import * as onceward from "onceward";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { rejection, warningsDuring } from "../harness/expect.js";
import { ROOT } from "../harness/paths.js";
import { withRuntime } from "../stores/stores.js";
import { Calls, eventLog, mustNotRun } from "./calls.js";

test("events go out on the diagnostics channel, with no listener configured", async () => {
  const events: any[] = [];
  const collect = (event) => events.push(event);
  subscribe("onceward:event", collect);
  const calls = new Calls(() => onceward.currentOperation().id);
  const id = await withRuntime({ store: memory() }, () => onceward.withTenant("t", () => calls.deduplicated("key")));
  unsubscribe("onceward:event", collect);
  const common = { kind: "deduplicated", scope: "Calls.deduplicated", tenant: "t", keyDigest: id.slice(0, 8) };
  equal(
    events.map(({ elapsedMs, ...rest }) => ({ ...rest, isTimed: elapsedMs >= 0 })),
    ["acquired", "executed"].map((type) => ({ type, ...common, reason: undefined, isTimed: true })),
  );
});

test("a listener that throws, rejects, hangs or edits its event changes nothing", async () => {
  const log = eventLog();
  const edit = (event) => Reflect.set(event, "type", "edited");
  const listeners = [mustNotRun, async () => mustNotRun(), () => new Promise(() => {}), edit, log.listener];
  const warnings = await warningsDuring(async () => {
    equal(await withRuntime({ store: memory(), listeners }, () => new Calls().idempotent("key")), "result");
  });
  equal(log.take(), ["acquired", "executed"]);
  equal(
    warnings.map(({ name, code }) => `${name} ${code}`),
    Array(4).fill("OncewardWarning ONCEWARD_LISTENER_FAILED"),
  );
});

test("errors, warnings and events show the scope and a digest, never the key", async () => {
  const key = "card-4242";
  const log = eventLog();
  const errors: any[] = [];
  const warnings = await warningsDuring(() =>
    withRuntime({ store: memory(), listeners: [log.listener], idempotency: { defaultWait: "PT0S" } }, async () => {
      const note = async (call) => errors.push(await rejection(call, onceward.OncewardError));
      const duplicate = new Calls(mustNotRun);
      await new Calls(() => note(duplicate.idempotent(key)).then(() => Symbol())).idempotent(key);
      await note(duplicate.idempotent(key));
      await rejection(duplicate.deduplicated(key));
      await note(duplicate.deduplicated(key));
      await note(duplicate.deduplicated(key, 1));
      await note(duplicate.idempotent(`${key}\0`));
    }),
  );
  const codes = ["IN_FLIGHT", "REPLAY_UNAVAILABLE", "OUTCOME_UNKNOWN", "KEY_CONFLICT", "INVALID_KEY"];
  equal(
    errors.map(({ code }) => code),
    codes,
  );
  for (const { message } of [errors[0], errors[1], warnings[0]]) {
    ok(message.includes(`Calls.idempotent (key ${log.events[0].keyDigest})`));
  }
  ok(!inspect([errors, warnings, log.events], { depth: 20 }).includes(key));
});

test("each error class has its name, a cause, and a documented code that follows from its name", () => {
  const page = readFileSync(join(ROOT, "docs/errors.md"), "utf8").replaceAll(/ +/g, " ");
  const classes = Object.values<any>(onceward).filter((each) => each?.prototype instanceof onceward.OncewardError);
  ok(classes.length >= 20);
  for (const ErrorClass of classes) {
    const error = new ErrorClass(["message"], {});
    const code = ErrorClass.name.replace(/Error$/, "").replaceAll(/\B[A-Z]/g, "_$&");
    equal([error.name, error.code, "cause" in error], [ErrorClass.name, code.toUpperCase(), true]);
    ok(page.includes(`| \`${error.name}\` | \`${error.code}\` |`), error.name);
  }
});

test.run();
