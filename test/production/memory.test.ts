import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase } from "../harness/database.js";
import { memoryInUse } from "../harness/memory.js";
import { withRuntime } from "../stores/stores.js";
import { Load } from "./load.js";

const ROUNDS = 10;
const CALLS_PER_ROUND = 100_000;
const CALLERS = 256;
/** Under 4 bytes a call, and under 16 for each one that runs. */
const MAX_GROWTH = 3_000_000;

/** First calls, duplicates of running calls, replays, failures and transactions, on ever new keys. */
function call(load: Load, number: number): Promise<unknown> {
  if (number % 500 === 0) return load.joined(number);
  if (number % 500 === 1) return load.failing(number).catch(() => {});
  if (number % 100 === 2) return load.deduplicated(String(number));
  return load.idempotent((number >> 2) - (number % 2) * CALLERS);
}

test("memory stays flat over a million calls", async () => {
  const load = new Load();
  const inUse: number[] = [];
  await withRuntime(
    { store: postgres({ connectionString: await freshDatabase() }), listeners: [() => {}] },
    async () => {
      let calls = 0;
      for (let round = 1; round <= ROUNDS; round++) {
        const caller = async () => {
          while (calls < round * CALLS_PER_ROUND) await call(load, calls++);
        };
        await Promise.all(Array.from({ length: CALLERS }, caller));
        inUse.push(await memoryInUse());
      }
    },
  );
  assert.ok(load.runs > 250_000);
  assert.ok(inUse.at(-1)! - inUse[0] < MAX_GROWTH, `bytes in use after each round: ${inUse}`);
});

test.run();
