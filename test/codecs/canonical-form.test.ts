import { deepStrictEqual as equal, match, ok } from "node:assert/strict";
import { Readable } from "node:stream";
import { inspect, isDeepStrictEqual } from "node:util";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { configure, InvalidArgumentError, KeyConflictError, type Runtime } from "onceward";
import { memory } from "onceward/memory";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { Calls } from "../records/calls.js";
import { anyLeaf, nested } from "./values.js";

let runtime: Runtime;
test.before(async () => {
  runtime = await configure({ store: memory() });
});
test.after(() => runtime.close());

async function agree(first: unknown[], second: unknown[]): Promise<boolean> {
  const calls = new Calls();
  await calls.deduplicated(calls.key, ...first);
  return await calls.deduplicated(calls.key, ...second).then(
    () => true,
    (error) => (error instanceof KeyConflictError ? false : Promise.reject(error)),
  );
}

/** An equal value, in reverse order wherever order does not count, and without what does not count at all. */
function restated(value: any): unknown {
  const entries = (pairs) => [...pairs].reverse().map((pair) => pair.map(restated));
  if (Array.isArray(value)) return value.map(restated);
  if (value instanceof Set) return new Set([...value].reverse().map(restated));
  if (value instanceof Map) return new Map(entries(value) as any);
  if (Buffer.isBuffer(value)) return new Uint8Array(value);
  if (value && Object.getPrototypeOf(value) === Object.prototype) {
    return Object.fromEntries(entries(Object.entries(value).filter(([, field]) => field !== undefined)));
  }
  return value === 0 ? 0 : structuredClone(value);
}

test("equal values agree", async () => {
  const holds = (value) => agree([value], [restated(value)]);
  await fc.assert(fc.asyncProperty(nested(anyLeaf), holds), { seed: 1, numRuns: 1000 });
});

test("values agree only if they are equal", async () => {
  // So few leaves, and so alike, that near misses are common.
  const alike = nested(fc.constantFrom(1, "1", 1n, new Date(1), true, "t", null, undefined, "", "n1;"));
  const holds = async (left, right) =>
    (await agree([left], [right])) === isDeepStrictEqual(restated(left), restated(right));
  await fc.assert(fc.asyncProperty(alike, alike, holds), { seed: 1, numRuns: 2000 });
});

test("a change to one leaf, however deep, is a conflict", async () => {
  const wrappers = [(v) => [0, v], (v) => ({ a: 0, v }), (v) => new Set([v]), (v) => new Map([["k", v]])];
  const holds = async (left, right, path) => {
    fc.pre(!isDeepStrictEqual(restated(left), restated(right)));
    const wrap = (leaf) => path.reduce((value, wrapper) => wrapper(value), leaf);
    return !(await agree([wrap(left)], [wrap(right)]));
  };
  const path = fc.array(fc.constantFrom(...wrappers), { maxLength: 5 });
  await fc.assert(fc.asyncProperty(anyLeaf, anyLeaf, path, holds), { seed: 1, numRuns: 1000 });
});

class Decimal {
  #digits: string;
  constructor(digits: string) {
    this.#digits = digits;
  }
  toJSON() {
    return this.#digits;
  }
}

test("near misses all differ", async () => {
  const zoned = (zone) => Object.assign(new Date(0), { zone });
  const lists = [
    ...[[], [null], [undefined, 1], [1], ["a", "b"], ["ab"], [["a"], "b"], [["a", "b"]], [["b", "a"]]],
    ...[[[]], [{}], [new Map()], [new Set()], [[undefined]], [{ 0: "a" }], [["a"]], ["\ud800"], ["\ud801"]],
    ...[[new Date(0)], [new Date(1)], [new Date(0).toJSON()], [zoned("Asia/Tokyo")], [zoned("UTC")]],
    ...[[new Map([["a", 1]])], [new Map([["a", 2]])], [{ a: 1 }], [[["a", 1]]], [new Set([["a", 1]])]],
    ...[[Uint8Array.of(1)], [Int8Array.of(1)], [/a/], [/a/i], [new URL("app://a")], ["app://a"]],
    ...[[new Decimal("1")], [new Decimal("2")], ["1"], [new URLSearchParams("a=1")], [new URLSearchParams("a=2")]],
  ];
  for (const left of lists) {
    for (const right of lists) equal(await agree(left, right), left === right, inspect([left, right]));
  }
});

test("a DTO counts by its fields, in any realm", async () => {
  class Order {
    id = 1;
    note?: string;
    get label() {
      return `order ${this.id}`;
    }
    total() {}
  }
  ok(await agree([new Order()], [{ id: 1 }]));
  ok(await agree([Object.assign(Object.create(null), { id: 1 })], [{ id: 1 }]));
  ok(await agree([runInNewContext("({ at: [new Date(1)] })")], [{ at: [new Date(1)] }]));
});

test("a value whose content cannot be seen is refused before the body, with its place", async () => {
  class Secretive {
    #amount = 1;
    amount() {
      return this.#amount;
    }
  }
  const circular: any[] = [];
  circular.push(circular);
  const calls = new Calls();
  const hidden = [new Secretive(), new WeakMap(), Promise.resolve(), Readable.from([]), new Blob([]), new Error()];
  for (const value of [...hidden, () => {}, Symbol(), { [Symbol()]: 1 }, Object.create({ amount: 1 }), circular]) {
    const { message } = await rejection(calls.deduplicated(calls.key, { field: value }), InvalidArgumentError);
    match(message, /^Argument 2 of Calls\.deduplicated .* at \["field"\]/);
  }
  equal(calls.runs, 0);
});

test.run();
