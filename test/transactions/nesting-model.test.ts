import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { afterCommit } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Ledger, sql, write } from "./ledger.js";

const ledger = new Ledger(test, undefined, { max: 60 });

type Policy = "default" | "savepoint" | "new";
type Step =
  | { does: "write" | "callback" | "throw" | "pause" | "bad statement" }
  | { does: "once"; key: number; completion: "join-transaction" | "autonomous" }
  | { does: "catch"; step: Step }
  | { does: "transaction"; policy: Policy; step: Step }
  /** `all` fails with its first branch and abandons the rest; `allSettled` waits for them. */
  | { does: "sequence" | "allSettled" | "all"; steps: Step[] };

/** The races of an `unruly` program leave it more than one right outcome. */
function programs(unruly: boolean): fc.Arbitrary<Step> {
  const plain = ["write", "write", "write", "callback", "pause", "throw", ...(unruly ? ["bad statement"] : [])];
  const leaf = fc.oneof(
    { weight: 3, arbitrary: fc.record({ does: fc.constantFrom(...plain) }) },
    fc.record({
      does: fc.constant("once"),
      key: fc.nat(1),
      completion: fc.constantFrom("join-transaction", "autonomous"),
    }),
  );
  const tree = (depth: number): fc.Arbitrary<any> => {
    if (depth === 0) return leaf;
    const group = fc.record({
      does: fc.constantFrom("sequence", unruly ? "all" : "allSettled"),
      steps: fc.array(tree(depth - 1), { minLength: 2, maxLength: 3 }),
    });
    const policy = fc.constantFrom("default", "savepoint", "savepoint", "new");
    const nested = fc.record({ does: fc.constant("transaction"), policy, step: group });
    return fc.oneof(leaf, group, nested, { weight: 3, arbitrary: nested.map((step) => ({ does: "catch", step })) });
  };
  return fc
    .array(tree(3), { minLength: 1, maxLength: 3 })
    .map((steps) => ({ does: "transaction", policy: "new", step: { does: "sequence", steps } }));
}

/** A call's promise, and that of the call whose commit it also depends on. */
interface Promised {
  resolved: boolean;
  readonly outer?: Promised;
}

const isKept = (call?: Promised): boolean => !call || (call.resolved && isKept(call.outer));

/** Runs a program for real. Each step is named after its place in the tree. */
class Run {
  readonly callbacksRun: string[] = [];
  readonly #effects: { name: string; call: Promised }[] = [];
  readonly #pending = new Set<Promise<unknown>>();

  constructor(readonly sharesKeys: boolean) {}

  /** The effects that the program was told had succeeded, by their own call and every call round it. */
  get promised(): string[] {
    return [...new Set(this.#effects.filter(({ call }) => isKept(call)).map(({ name }) => name))].sort();
  }

  async finish(program: Step): Promise<void> {
    this.#start(program, "0");
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
  }

  #start(step: Step, path: string, outer?: Promised): Promise<unknown> {
    const running = this.#perform(step, path, outer);
    const forget = () => this.#pending.delete(running);
    this.#pending.add(running);
    running.then(forget, forget);
    return running;
  }

  async #perform(step: Step, path: string, outer?: Promised): Promise<unknown> {
    const effect = async (name: string, action: () => unknown) => {
      await action();
      this.#effects.push({ name, call: { resolved: true, outer } });
    };
    switch (step.does) {
      case "write":
        return effect(path, () => write(path));
      case "callback":
        return effect(path, () => afterCommit(() => this.callbacksRun.push(path)));
      case "once": {
        const key = `once ${this.sharesKeys ? step.key : path}`;
        const options = { scope: "model", key, completion: step.completion, waitTimeout: "PT0S" };
        return effect(key, () => ledger.runtime.execute(options, () => write(key)));
      }
      case "throw":
        throw new Error(path);
      case "pause":
        return nextTurn();
      case "bad statement":
        return sql("select 1 / 0").catch(() => {});
      case "catch":
        return this.#start(step.step, path, outer).catch(() => {});
      case "transaction": {
        const call = { resolved: false, outer: step.policy === "new" ? undefined : outer };
        await ledger.transaction(() => this.#start(step.step, path, call), step.policy);
        call.resolved = true;
        return;
      }
      case "sequence":
        for (const [index, each] of step.steps.entries()) await this.#start(each, path + index, outer);
        return;
      default: {
        const branches = step.steps.map((each, index) => this.#start(each, path + index, outer));
        if (step.does === "allSettled") await Promise.allSettled(branches);
        return Promise.all(branches);
      }
    }
  }
}

/** The rules of nesting, with no database. Gives whether `step` resolves. */
function model(step: Step, path: string, frame: { names: string[]; isDoomed: boolean }, committed: string[]): boolean {
  const branch = (each: Step, index: number) => model(each, path + index, frame, committed);
  if (step.does === "write" || step.does === "callback") frame.names.push(path);
  if (step.does === "once") frame.names.push(`once ${path}`);
  if (step.does === "sequence") return step.steps.every(branch);
  if (step.does === "allSettled") return step.steps.map(branch).every(Boolean);
  if (step.does === "catch") model(step.step, path, frame, committed);
  if (step.does !== "transaction") return step.does !== "throw";

  const inner = step.policy === "default" ? frame : { names: [], isDoomed: false };
  const resolves = model(step.step, path, inner, committed);
  inner.isDoomed ||= !resolves;
  if (inner === frame) return resolves;
  if (!inner.isDoomed) (step.policy === "new" ? committed : frame.names).push(...inner.names);
  return !inner.isDoomed;
}

/** What a program really left behind, which must be just what it was promised. */
async function outcomeOf(program: Step, sharesKeys: boolean): Promise<string[]> {
  await ledger.outside.query("delete from entries; delete from onceward.records");
  const run = new Run(sharesKeys);
  await run.finish(program);
  const found = [...(await ledger.names()), ...run.callbacksRun].sort();
  assert.equal(found, run.promised);
  const keyed = found.filter((name) => name.startsWith("once"));
  assert.equal(await ledger.records(), Array(keyed.length).fill("completed"));
  return found;
}

test("nested and concurrent transactions commit what the model says", async () => {
  const property = fc.asyncProperty(programs(false), async (program) => {
    const expected: string[] = [];
    model(program, "0", { names: [], isDoomed: false }, expected);
    assert.equal(await outcomeOf(program, false), expected.sort());
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("with abandoned branches, failed statements and shared keys, an effect stays exactly if it was promised", async () => {
  let effects = 0;
  const property = fc.asyncProperty(programs(true), async (program) => {
    effects += (await outcomeOf(program, true)).length;
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  assert.ok(effects > 100);
});

test.run();
