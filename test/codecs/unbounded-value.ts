/** Hands one unbounded value to each walk, in a process with a small heap, and reports what each said. */
import { configure } from "onceward";
import { memory } from "onceward/memory";
import { rejection, warningsDuring } from "../harness/expect.js";
import { parent } from "../harness/worker.js";
import { Calls, mustNotRun } from "../records/calls.js";

const MIB = 1024 * 1024;

function doubled(pair: (half: unknown) => unknown): unknown {
  let value: unknown = 1;
  for (let level = 0; level < 40; level++) value = pair(value);
  return value;
}

const repeated = (value: unknown, count = 1000) => Array(count).fill(value);
const lines = () => Array.from({ length: 80_000 }, (_, index) => ({ index, sku: `sku-${index}` }));

function withBackReference(link: (order: any) => unknown): unknown {
  const order = { lines: lines() };
  link(order);
  return order;
}

const VALUES = {
  "a back-reference after the lines": () => withBackReference((order) => (order.self = order)),
  "a back-reference in the last line": () => withBackReference((order) => (order.lines.at(-1).order = order)),
  "a back-reference to the lines": () => withBackReference((order) => order.lines.push([[order.lines]])),
  "doubled arrays": () => doubled((half) => [half, half]),
  "doubled objects": () => doubled((half) => ({ a: half, b: half })),
  "a repeated string": () => repeated("x".repeat(4_000_000)),
  "a repeated name": () => repeated({ ["x".repeat(MIB)]: 1 }, 10_000),
  "doubled maps": () =>
    doubled(
      (half) =>
        new Map([
          [1, half],
          [2, half],
        ]),
    ),
  "repeated bytes": () => repeated(Buffer.alloc(MIB), 10_000),
  "repeated dates": () => repeated(repeated(new Date(), 10_000), 10_000),
  "a sparse array": () => Array(2 ** 32 - 1),
  "a repeated URL": () => repeated(new URL(`https://example.com/${"x".repeat(MIB)}`), 10_000),
};

export type ValueName = keyof typeof VALUES;

class Declined extends Error {}

async function main(): Promise<void> {
  const { settings, send } = parent();
  const value: any = VALUES[settings.name]();
  const runtime = await configure({ store: memory(), deduplication: { default: { finalErrors: [Declined] } } });
  const said: Record<string, unknown> = {};

  for (const codec of ["json", "structured"]) {
    const options = { scope: "unbounded", key: codec, codec };
    said[codec] = (await warningsDuring(() => runtime.execute(options, () => value)))[0].message;
    await rejection(runtime.execute(options, mustNotRun));
  }

  const calls = new Calls(() => Promise.reject(Object.assign(new Declined(), { value, reason: "funds" })));
  said.argument = (await rejection(calls.deduplicated("argument", value))).message;
  if (settings.name === "a repeated string") {
    said.arguments = (await rejection(calls.deduplicated("arguments", ...value))).message;
  }
  await rejection(calls.deduplicated("error"), Declined);
  said.errorFields = { ...(await rejection(calls.deduplicated("error"), Declined)) };
  said.runs = calls.runs;
  await send("said", said);
}

void main();
