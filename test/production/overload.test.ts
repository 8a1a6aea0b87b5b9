import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { Worker } from "../harness/worker.js";

const CALLS = 100_000;

async function flood(method: string, heapMb: number) {
  const url = await freshDatabase();
  const flags = [`--max-old-space-size=${heapMb}`];
  const worker = new Worker(require.resolve("./flood.js"), { url, method, calls: CALLS }, flags);
  const report = await worker.next("done");
  assert.equal([await worker.exited, worker.output, report.didHeartbeatPass], [0, "", true]);
  const states = await query(url, "select state, count(*)::int from onceward.records where scope <> 'slow' group by 1");
  assert.equal(states, [{ state: "completed", count: report.runs }]);
  return report;
}

test("100,000 first calls at once all run once, and heartbeats do not queue behind them", async () => {
  const { tally, runs } = await flood("idempotent", 1536);
  assert.equal([tally, runs], [{ answered: CALLS }, CALLS]);
});

test("of 100,000 transactions at once in a 512 MB heap, those past the queue's limit are refused without running", async () => {
  const { tally, runs } = await flood("joined", 512);
  assert.equal(tally, { STORE_UNAVAILABLE: CALLS - runs, answered: runs });
  assert.ok(runs <= 10_010);
});

test.run();
