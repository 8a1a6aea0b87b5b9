import { type Builder, editInVite, editUnderWatch, importing, takeTurns, wholeBuild } from "../harness/builders.js";
import type { Suite } from "../harness/suite.js";

const FILES = 600;
/** An edit is quick, so it gets more samples, and the first few only warm the compiler up. */
const EDITS_PER_ROUND = 4;
const WARM_UP_EDITS = 3;

async function race(open: (hasPlugin: boolean) => Promise<Builder>, rounds: number, warmUp = 0): Promise<unknown[]> {
  await using plain = await open(false);
  await using transformed = await open(true);
  const [without, using] = await takeTurns([plain, transformed], rounds, warmUp);
  const added = using.with(without, (own, others) => own - others);
  return [
    `${without} ms`,
    `${using} ms`,
    `${Math.round(added.median).toLocaleString("en")} ms`,
    using.over(without).times,
  ];
}

export const build: Suite = async ({ rounds }) => {
  const edits = rounds * EDITS_PER_ROUND;
  const rows = {
    "`tspc`, 600 files, 1,800 annotated methods": () => race((hasPlugin) => wholeBuild(FILES, hasPlugin), rounds),
    "`tspc`, 600 files, no annotation": () => race((hasPlugin) => wholeBuild(FILES, hasPlugin, false), rounds),
    "`tspc`, 6,000 files, 18,000 annotated methods": () =>
      race((hasPlugin) => wholeBuild(10 * FILES, hasPlugin), Math.ceil(rounds / 3)),
    "One of 600 files changes, `tspc --watch`": () =>
      race((hasPlugin) => editUnderWatch(FILES, hasPlugin), edits, WARM_UP_EDITS),
    "One of 600 files changes, Vite": () => race((hasPlugin) => editInVite(FILES, hasPlugin), edits, WARM_UP_EDITS),
    "Importing the runtime, after pg": () => race(importing, edits),
  };
  const table: unknown[][] = [["", "Without Onceward", "With it", "Added", "Ratio"]];
  for (const [label, measure] of Object.entries(rows)) table.push([label, ...(await measure())]);
  return { table };
};
