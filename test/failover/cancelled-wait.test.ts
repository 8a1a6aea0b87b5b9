/**
 * When someone cancels a commit's wait for the standby, the server answers with success and a warning. Only the owner
 * hears that warning, so here nobody retries until the cut is over.
 */
import { suite } from "uvu";
import { eventually } from "../harness/expect.js";
import type { ReplicatedCluster } from "../harness/replicated-cluster.js";
import { ENDINGS, testCut } from "./cut.js";
import { STEPS } from "./steps.js";
import { BRIEF_SECONDS, Trial } from "./trial.js";

/** Long enough for a round of recovery. */
const TIME_TO_ACT_MS = 2500;

async function cancelEveryWait(cluster: ReplicatedCluster, trials: Trial[]): Promise<void> {
  const spared = new Set(trials.map(({ schema }) => schema));
  let end = Infinity;
  await eventually(async () => {
    for (const name of await cluster.cancelWaits()) spared.delete(name);
    if (spared.size === 0) end = Math.min(end, performance.now() + TIME_TO_ACT_MS);
    return performance.now() > end;
  });
}

for (const [index, [ending, end]] of Object.entries(ENDINGS).entries()) {
  const level = ["error", "notice"][index];
  const test = suite(`an operator cancels each wait for the standby, and then ${ending} (messages from ${level})`);
  const setting = {
    timeout: `PT${BRIEF_SECONDS}S`,
    isOwnerAlone: true,
    pool: { options: `-c client_min_messages=${level}` },
  };
  const trials = Object.entries(STEPS).map(([name, step]) => [`cut at ${name}`, new Trial(step, setting)]);
  testCut(test, Object.fromEntries(trials), cancelEveryWait, end);
  test.run();
}
