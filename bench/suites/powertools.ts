import { Arena } from "../harness/arena.js";
import { startRedis } from "../harness/redis.js";
import { callersLabel, KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";

export const powertools: Suite = async (bench) => {
  await using redis = await startRedis();
  const table: unknown[][] = [["", "Onceward", "Powertools", "Ratio", "The floor's ratio"]];
  for (const [stores, callerCounts, ours, theirs, floor] of [
    ["PostgreSQL against Redis", [64, 1], "onceward#idempotent", "powertools#onRedis", "floor#onPostgres"],
    ["both in memory", [1], "onceward#inMemory", "powertools#inMemory", "floor#inMemory"],
  ] as const) {
    const entries = { ours: { contender: ours }, theirs: { contender: theirs }, floor: { contender: floor } };
    await using arena = await Arena.open(bench, entries, { redisPort: redis.port });
    for (const callers of callerCounts) {
      for (const kind of KINDS) {
        // The floor on PostgreSQL is made for full batches of first calls.
        const hasFloor = floor === "floor#inMemory" || (kind === "first" && callers > 1);
        const rates = await arena.race({ kind, callers }, hasFloor ? undefined : ["ours", "theirs"]);
        table.push([
          `${KIND_LABELS[kind]}, ${callersLabel(callers)}, ${stores}`,
          rates.ours,
          rates.theirs,
          rates.ours.over(rates.theirs).times,
          hasFloor ? rates.floor.over(rates.theirs).times : "",
        ]);
      }
    }
  }
  return { table };
};
