import { setTimeout as sleep } from "node:timers/promises";
import { suite } from "uvu";
import { ENDINGS, testCut } from "./cut.js";
import { STEPS } from "./steps.js";
import { BRIEF_SECONDS, type Setting, Trial } from "./trial.js";

/** The runtime gives up on a reply after 10 s. Recovery and the callers then need time to act on what they can see. */
const CUT_SECONDS = 13;
const PATIENT = { timeout: `PT${CUT_SECONDS + 1}S` };

type StepName = keyof typeof STEPS;

const EVERY_STEP = Object.keys(STEPS) as StepName[];
const IN_A_TRANSACTION: StepName[] = [
  "a joined COMMIT",
  "the COMMIT under a lease",
  "PREPARE",
  "the record that awaits a decision",
  "the decision",
];

/** Where a statement that was given up on leaves something behind, once the standby confirms it after all. */
const LEAVING_A_TRACE: StepName[] = ["an at-most-once claim", "a joined COMMIT", "PREPARE", "the decision"];

function trialsAt(steps: StepName[], condition: string, setting: Setting): Record<string, Trial> {
  return Object.fromEntries(steps.map((name) => [`cut at ${name}, ${condition}`, new Trial(STEPS[name], setting)]));
}

async function retryMeanwhile(_cluster, trials: Trial[]): Promise<void> {
  for (const trial of trials) trial.keepRetrying();
  await sleep(CUT_SECONDS * 1000);
}

for (const [ending, end] of Object.entries(ENDINGS)) {
  const test = suite(`callers retry while the standby is away, and then ${ending}`);
  const isPromoted = end === ENDINGS["the standby is promoted"];
  const trials = {
    ...trialsAt(EVERY_STEP, "with no time-out in reach", PATIENT),
    ...trialsAt(isPromoted ? EVERY_STEP : LEAVING_A_TRACE, "under query_timeout", {
      ...PATIENT,
      pool: { query_timeout: BRIEF_SECONDS * 1000 },
    }),
    ...trialsAt(isPromoted ? IN_A_TRANSACTION : LEAVING_A_TRACE.slice(1), "under a brief timeout", {
      timeout: `PT${BRIEF_SECONDS}S`,
    }),
  };
  testCut(test, trials, retryMeanwhile, end);
  test.run();
}
