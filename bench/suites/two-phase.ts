import { freshDatabase } from "../../testing/database.js";
import { Arena } from "../harness/arena.js";
import { callersLabel, type Suite } from "../harness/suite.js";

export const twoPhase: Suite = async (bench) => {
  const participantUrls = [await freshDatabase(bench.cluster.url), await freshDatabase(bench.cluster.url)];
  const entries = {
    ours: { contender: "onceward-two-phase#transfer" },
    theirs: { contender: "hand-written-two-phase#transfer" },
  };
  await using arena = await Arena.open(bench, entries, { participantUrls });
  const table: unknown[][] = [["", "`@ResourceTransaction`", "Hand-written", "Ratio"]];
  for (const callers of [1, 32]) {
    const { ours, theirs } = await arena.race({ kind: "first", callers });
    table.push([callersLabel(callers), ours, theirs, ours.over(theirs).times]);
  }
  return { table };
};
