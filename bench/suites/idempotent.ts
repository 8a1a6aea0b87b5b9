import { Arena } from "../harness/arena.js";
import { type Chart, callersLabel, KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";
import { ON_POSTGRES, PEER_HEADING, rateRow, timeRow } from "./peers.js";

export const idempotent: Suite = async (bench) => {
  await using arena = await Arena.open(bench, ON_POSTGRES);
  const table: unknown[][] = [PEER_HEADING];
  const charts: Chart[] = [];
  for (const callers of [64, 1]) {
    for (const kind of KINDS) {
      const label = `${KIND_LABELS[kind]}, ${callersLabel(callers)}`;
      const figures = await arena.race({ kind, callers });
      table.push(rateRow(label, figures));
      const bars = Object.fromEntries(Object.entries(figures).map(([name, { median }]) => [name, median]));
      charts.push({ title: `${label} (calls per second)`, bars });
    }
  }
  table.push(timeRow("64 duplicates of a 20 ms body", await arena.race({ kind: "burst", callers: 64, bodyMs: 20 })));
  return { table, charts };
};
