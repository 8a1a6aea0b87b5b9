import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { Worker } from "../harness/worker.js";

const CALLS = 100_000;
const HEAP_MB = 1536;

// The workers inherit it, and die if they need more.
process.execArgv.push(`--max-old-space-size=${HEAP_MB}`);

async function flood(method: string) {
  const url = await freshDatabase();
  const worker = new Worker(require.resolve("./flood.js"), { url, method, calls: CALLS });
  const report = await worker.next("done");
  assert.equal([await worker.exited, worker.output, report.didHeartbeatPass], [0, "", true]);
  const states = await query(url, "select state, count(*)::int from onceward.records where scope <> 'slow' group by 1");
  assert.equal(states, [{ state: "completed", count: report.runs }]);
  return report;
}

test("100,000 first calls at once all run once, and heartbeats do not queue behind them", async () => {
  const { tally, runs } = await flood("idempotent");
  assert.equal([tally, runs], [{ answered: CALLS }, CALLS]);
});

test("of 100,000 transactions at once, those past the queue's limit are refused without running", async () => {
  const { tally, runs } = await flood("joined");
  assert.equal(tally, { STORE_UNAVAILABLE: CALLS - runs, answered: runs });
  assert.ok(runs <= 10_010);
});

test.run();
