import { Arena } from "../harness/arena.js";
import { Samples } from "../harness/samples.js";
import { callersLabel, KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";

export const deduplication: Suite = async (bench) => {
  await using arena = await Arena.open(bench, {
    deduplicated: { contender: "onceward#deduplicated" },
    idempotent: { contender: "onceward#idempotent" },
  });
  const table: unknown[][] = [["", "`@Deduplicated`, 1 KB argument", "`@Idempotent`", "Ratio"]];
  for (const callers of [1, 64]) {
    for (const kind of KINDS) {
      const { deduplicated, idempotent } = await arena.race({ kind, callers });
      table.push([
        `${KIND_LABELS[kind]}, ${callersLabel(callers)}`,
        deduplicated,
        idempotent,
        deduplicated.over(idempotent).times,
      ]);
    }
  }
  return { table };
};

/** On the memory store, where a call is little but its hash. */
export const hashing: Suite = async (bench) => {
  const sizes = [1, 10, 100, 1000];
  const entry = (kilobytes: number) => ({
    contender: "onceward#deduplicated",
    setup: { argumentBytes: kilobytes * 1000, isInMemory: true },
  });
  await using arena = await Arena.open(bench, Object.fromEntries(sizes.map((size) => [size, entry(size)])));
  const rates = await arena.race({ kind: "first", callers: 1 });
  const perKilobyte = sizes.map((size) => new Samples(rates[size].values.map((rate) => 1e6 / rate / size)));
  return {
    table: [
      ["Argument", "1 KB", "10 KB", "100 KB", "1 MB"],
      ["µs per KB", ...perKilobyte],
    ],
  };
};
