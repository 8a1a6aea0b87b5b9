import { Arena } from "../harness/arena.js";
import { startRedis } from "../harness/redis.js";
import { callersLabel, KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";

export const powertools: Suite = async (bench) => {
  await using redis = await startRedis();
  const table: unknown[][] = [["", "Onceward", "Powertools", "Ratio"]];
  for (const [stores, callerCounts, ours, theirs] of [
    ["PostgreSQL against Redis", [64, 1], "onceward#idempotent", "powertools#onRedis"],
    ["both in memory", [1], "onceward#inMemory", "powertools#inMemory"],
  ] as const) {
    const entries = { ours: { contender: ours }, theirs: { contender: theirs } };
    await using arena = await Arena.open(bench, entries, { redisPort: redis.port });
    for (const callers of callerCounts) {
      for (const kind of KINDS) {
        const rates = await arena.race({ kind, callers });
        const label = `${KIND_LABELS[kind]}, ${callersLabel(callers)}, ${stores}`;
        table.push([label, rates.ours, rates.theirs, rates.ours.over(rates.theirs).times]);
      }
    }
  }
  return { table };
};
