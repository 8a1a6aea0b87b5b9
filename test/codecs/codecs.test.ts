import { deepStrictEqual as equal, match, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { configure, ReplayUnavailableError, type Runtime } from "onceward";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { rejection, warningsDuring } from "../harness/expect.js";
import { mustNotRun } from "../records/calls.js";
import { anyLeaf, jsonValue, nested } from "./values.js";

let runtime: Runtime;
test.before(async () => {
  runtime = await configure({ store: memory() });
});
test.after(() => runtime.close());

async function replayed(value: unknown, codec: string, reader = codec): Promise<unknown> {
  const options = { scope: "codecs", key: randomUUID() };
  await runtime.execute({ ...options, codec }, () => value);
  return (await runtime.execute({ ...options, codec: reader }, mustNotRun)).value;
}

async function refusal(value: unknown, codec: string): Promise<string> {
  return (await warningsDuring(() => rejection(replayed(value, codec), ReplayUnavailableError)))[0].message;
}

test("json gives back any JSON value, and structured reads what it wrote", async () => {
  const holds = async (value) => {
    equal(await replayed(value, "json"), value);
    equal(await replayed(value, "json", "structured"), value);
  };
  await fc.assert(fc.asyncProperty(jsonValue, holds), { seed: 1, numRuns: 500 });
});

test("structured gives back any value of the types that it keeps", async () => {
  const holds = async (value) => equal(await replayed(value, "structured"), value);
  await fc.assert(fc.asyncProperty(nested(anyLeaf), holds), { seed: 1, numRuns: 1000 });
  ok(Number.isNaN(((await replayed(new Date(Number.NaN), "structured")) as Date).getTime()));
});

test("json never misreads what structured wrote", async () => {
  await rejection(replayed([1], "structured", "json"), ReplayUnavailableError);
});

test("json refuses what it would change, and says where", async () => {
  for (const value of [new Date(0), 1n, new Map(), Buffer.of(1), Number.NaN, Number.POSITIVE_INFINITY, undefined]) {
    match(await refusal({ lines: [1, value] }, "json"), /the value at \["lines"\]\[1\] is /);
  }
});

class Money {
  cents = 1;
  format() {}
}
class Page extends Array {
  next() {}
}
class Tally extends Map {
  total() {}
}
const circular: any = {};
circular.self = circular;

for (const codec of ["json", "structured"]) {
  test(`${codec} refuses what would lose its behaviour or content`, async () => {
    const zoned = Object.assign(new Date(0), { zone: "Asia/Tokyo" });
    const subclassed = [new Page(), new Tally(), zoned];
    for (const value of [new Money(), () => {}, Symbol(), /a/, new Error(), { toJSON: () => 1 }, ...subclassed]) {
      match(await refusal([value], codec), /the value at \[0\]/);
    }
    match(await refusal(circular, codec), /is circular/);
  });

  test(`${codec} keeps the fields of a class with no methods, and of another realm's objects`, async () => {
    class Receipt {
      id = 1;
    }
    equal(await replayed([new Receipt(), runInNewContext("({ a: [1] })")], codec), [{ id: 1 }, { a: [1] }]);
  });
}

test("structured keeps another realm's built-in types", async () => {
  const source = "[new Date(1), new Map([[1, 2]]), new Set([1]), Uint8Array.of(1)]";
  const expected = [new Date(1), new Map([[1, 2]]), new Set([1]), Uint8Array.of(1)];
  equal(await replayed(runInNewContext(source), "structured"), expected);
});

test.run();
