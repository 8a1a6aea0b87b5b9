/**
 * Preloaded into each test file's process. uvu exits 0 when a hook throws, a test throws a non-Error or a suite lacks
 * `.run()`, and it has no time-out. So this counts the tests declared and passed by itself, and bounds each one.
 */
import { writeSync } from "node:fs";
import { inspect } from "node:util";
import type { Callback, Test } from "uvu";

const TIMEOUT_MS = Number(process.env.TEST_TIMEOUT_MS ?? 180_000);
const TALLY_DESCRIPTOR = 3;
const tally = { declared: 0, passed: 0, faults: 0 };

function supervised(label: string, step: Callback, onPass?: () => void): Callback {
  return async (context) => {
    const timer = setTimeout(() => {
      console.error(`\n${label} did not finish in ${TIMEOUT_MS} ms`);
      process.exit(1);
    }, TIMEOUT_MS);
    try {
      await step(context);
      onPass?.();
    } catch (thrown) {
      tally.faults++;
      console.error(`\n${label} threw:`, thrown);
      // uvu's own report crashes on a non-Error, and on an error whose stack is not plain.
      throw new Error(thrown instanceof Error ? thrown.message : inspect(thrown));
    } finally {
      clearTimeout(timer);
    }
  };
}

function guarded(suite: Test): Test {
  const hook = (label: string, add: Test["before"]) =>
    Object.assign((step: Callback) => add(supervised(`A ${label} hook`, step)), {
      each: (step: Callback) => add.each(supervised(`A ${label}.each hook`, step)),
    });
  const declaring = (add: Test["only"]) => (name: string, step: Callback) => {
    tally.declared++;
    add(
      name,
      supervised(`"${name}"`, step, () => tally.passed++),
    );
  };
  return Object.assign(declaring(suite), {
    only: declaring(suite.only),
    skip: () => void tally.declared++,
    before: hook("before", suite.before),
    after: hook("after", suite.after),
    run: suite.run,
  });
}

const uvu = require("uvu");
const createSuite = uvu.suite;
uvu.suite = (...settings: unknown[]) => guarded(createSuite(...settings));
uvu.test = guarded(uvu.test);

// Children that a test forks inherit execArgv, and must not report a tally of their own.
process.execArgv = ["--enable-source-maps"];
// uvu sets the code when a run has failed. A test that failed halfway may have left a child or a socket open.
setInterval(() => process.exitCode && process.exit(), 200).unref();
process.on("exit", () => writeSync(TALLY_DESCRIPTOR, JSON.stringify(tally)));
