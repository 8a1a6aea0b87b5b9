import { Cluster } from "../../test/harness/cluster.js";
import { freshDatabase } from "../../test/harness/database.js";
import { Arena } from "../harness/arena.js";
import { callersLabel, type Suite } from "../harness/suite.js";

const ENTRIES = {
  ours: { contender: "onceward-two-phase#transfer" },
  theirs: { contender: "hand-written-two-phase#transfer" },
};

export const twoPhase: Suite = async (bench) => {
  const separate = [await Cluster.start(), await Cluster.start()];
  const table: unknown[][] = [["", "`@ResourceTransaction`", "Hand-written", "Ratio"]];
  try {
    for (const [layout, clusters] of [
      ["three servers", separate],
      ["one server", [bench.cluster, bench.cluster]],
    ] as const) {
      const participantUrls = await Promise.all(clusters.map(({ url }) => freshDatabase(url)));
      await using arena = await Arena.open(bench, ENTRIES, { participantUrls });
      for (const callers of [1, 32]) {
        const { ours, theirs } = await arena.race({ kind: "first", callers });
        table.push([`${callersLabel(callers)}, ${layout}`, ours, theirs, ours.over(theirs).times]);
      }
    }
  } finally {
    await Promise.all(separate.map((cluster) => cluster.remove()));
  }
  return { table };
};
