import { Arena } from "../harness/arena.js";
import { callersLabel, KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";
import { ON_POSTGRES, PEER_HEADING, rateRow, timeRow } from "./peers.js";

/** Other sizes, numbers of callers and of processes, a mixed load, a steady arrival rate, and plain functions. */
export const shapes: Suite = async (bench) => {
  const table: unknown[][] = [PEER_HEADING];
  async function addRates(arena: Arena<keyof typeof ON_POSTGRES>, label: string, callers: number): Promise<void> {
    for (const kind of KINDS)
      table.push(rateRow(`${KIND_LABELS[kind]}, ${label}`, await arena.race({ kind, callers })));
  }

  for (const [label, bytes] of [
    ["100 KB", 100_000],
    ["1 MB", 1_000_000],
  ] as const) {
    await using arena = await Arena.open(bench, ON_POSTGRES, { bytes });
    await addRates(arena, `${label} results, 8 callers`, 8);
  }
  {
    await using arena = await Arena.open(bench, ON_POSTGRES);
    for (const callers of [8, 1000]) await addRates(arena, callersLabel(callers), callers);
    const mixed = await arena.race({ kind: "mixed", callers: 64, replayShare: 0.1 });
    table.push(rateRow("One call in ten a replay, 64 callers", mixed));
    table.push(timeRow("p99 at 1,000 first calls a second", await arena.race({ kind: "steady", perSecond: 1000 })));
  }
  {
    await using arena = await Arena.open(bench, { ...ON_POSTGRES, Onceward: { contender: "onceward#plainFunction" } });
    await addRates(arena, "through `runtime.execute`, 64 callers", 64);
  }
  const inFour = Object.entries(ON_POSTGRES).map(([name, entry]) => [name, { ...entry, processes: 4 }]);
  await using arena = await Arena.open(bench, Object.fromEntries(inFour) as typeof ON_POSTGRES);
  await addRates(arena, "4 processes of 16 callers", 16);
  return { table };
};
