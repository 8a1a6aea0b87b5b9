import { deepStrictEqual as equal, match } from "node:assert/strict";
import fc from "fast-check";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { warningsDuring } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { mustNotRun } from "../records/calls.js";
import { withRuntime } from "../stores/stores.js";
import type { ValueName } from "./unbounded-value.js";
import { jsonValue } from "./values.js";

process.execArgv.push("--max-old-space-size=512");

const TOO_LARGE = /over maxResultBytes \(4194304\)/;
const NOT_KEPT = /the value at (\[0\])+ is |the value is an instance/;
const LARGE_ARGUMENTS = /over the limit on the bytes of a call's arguments \(134217728\)\. Pass an id/;

const circularAt = (path: RegExp) => Array(3).fill(new RegExp(`the value at ${path.source} is circular`));

/** What "json", "structured" and the argument hash say. */
const REFUSALS: Record<ValueName, RegExp[]> = {
  "a back-reference after the lines": circularAt(/\["self"\]/),
  "a back-reference in the last line": circularAt(/\["lines"\]\[79999\]\["order"\]/),
  "a back-reference to the lines": circularAt(/\["lines"\]\[80000\]\[0\]\[0\]/),
  "doubled arrays": [TOO_LARGE, TOO_LARGE, LARGE_ARGUMENTS],
  "doubled objects": [TOO_LARGE, TOO_LARGE, LARGE_ARGUMENTS],
  "a repeated string": [TOO_LARGE, TOO_LARGE, LARGE_ARGUMENTS],
  "a repeated name": [TOO_LARGE, TOO_LARGE, LARGE_ARGUMENTS],
  "doubled maps": [NOT_KEPT, TOO_LARGE, LARGE_ARGUMENTS],
  "repeated bytes": [NOT_KEPT, TOO_LARGE, LARGE_ARGUMENTS],
  "repeated dates": [NOT_KEPT, TOO_LARGE, LARGE_ARGUMENTS],
  "a sparse array": [NOT_KEPT, TOO_LARGE, LARGE_ARGUMENTS],
  "a repeated URL": [NOT_KEPT, NOT_KEPT, LARGE_ARGUMENTS],
};

for (const [name, [json, structured, argument]] of Object.entries(REFUSALS)) {
  test(`${name}: refused as a result, an argument and an error's field, in a heap of 512 MB`, async () => {
    const worker = new Worker(require.resolve("./unbounded-value.js"), { name });
    const said = await worker.next("said").finally(() => worker.kill());
    match(said.json, json);
    match(said.structured, structured);
    match(said.argument, argument);
    if (name === "a repeated string") match(said.arguments, argument);
    equal([said.errorFields, said.runs], [{ reason: "funds" }, 1]);
  });
}

/** Whether a duplicate gets `value` back under that limit. */
function isKept(value: unknown, codec: string, maxResultBytes: number): Promise<boolean> {
  return withRuntime({ store: memory(), maxResultBytes }, async (runtime) => {
    const options = { scope: "fits", key: 1, codec };
    if ((await warningsDuring(() => runtime.execute(options, () => value))).length > 0) return false;
    await runtime.execute(options, mustNotRun);
    return true;
  });
}

test("a value that fits to the byte is kept, shared parts and all", async () => {
  const tagged = (_name, value) =>
    Array.isArray(value) && value[0] !== "Array" ? ["Array", ...value] : value === undefined ? ["undefined"] : value;
  const holds = async (part) => {
    const value = [part, { part, absent: undefined }, [], {}, "", 0, "padding".repeat(200)];
    const jsonBytes = Buffer.byteLength(JSON.stringify(value));
    const structuredBytes = Buffer.byteLength(`!${JSON.stringify(value, tagged)}`);
    for (const [codec, bytes] of Object.entries({ json: jsonBytes, structured: structuredBytes })) {
      equal([await isKept(value, codec, bytes), await isKept(value, codec, bytes - 1)], [true, false]);
    }
  };
  await fc.assert(fc.asyncProperty(jsonValue, holds), { seed: 1, numRuns: 100 });
});

test.run();
