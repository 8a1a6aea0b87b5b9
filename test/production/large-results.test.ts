import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { Worker } from "../harness/worker.js";

const LOAD = { calls: 1000, bytes: 4_000_000 };

async function flood(inside: string, waitMs: number) {
  const url = await freshDatabase();
  const settings = { ...LOAD, url, inside, waitMs };
  const worker = new Worker(require.resolve("./large-results.js"), settings, ["--max-old-space-size=512"]);
  const { tally, runs, ending } = await worker.next("done");
  assert.equal([await worker.exited, worker.output], [0, ""]);
  assert.not.match(Object.keys(tally).join(), "unexpected");
  assert.ok(runs > 0);
  const text = `select state, count(*)::int, count(payload)::int as kept from onceward.records
    where scope <> 'outer' group by 1`;
  const records = await query(url, text);
  return { tally, runs, ending, records };
}

const allKept = (count: number) => [{ state: "completed", count, kept: count }];

for (const [name, inside, waitMs] of [
  ["whose bodies return at once", "nothing", 0],
  ["whose bodies first wait", "nothing", 50],
  ["inside one outer call", "call", 50],
] as const) {
  test(`in a 512 MB heap, 1,000 results of 4 MB ${name} are recorded, or refused before they run`, async () => {
    const { tally, runs, ending, records } = await flood(inside, waitMs);
    assert.equal([ending, tally.answered, records], ["resolved", runs, allKept(runs)]);
  });
}

for (const kind of ["duplicates", "replays"]) {
  test(`in a 512 MB heap, 1,000 ${kind} of one 4 MB result all get it`, async () => {
    const { tally, runs, ending } = await flood(kind, 50);
    assert.equal([ending, tally, runs], ["resolved", { answered: LOAD.calls }, 1]);
  });
}

test("in a 512 MB heap, 1,000 joined results of 4 MB commit with their transaction, or it rolls back", async () => {
  const { tally, runs, ending, records } = await flood("transaction", 50);
  if (ending === "resolved") {
    assert.equal([tally.answered, records], [runs, allKept(runs)]);
  } else {
    assert.match(ending, /^(LIMIT_EXCEEDED|TRANSACTION_ROLLED_BACK)$/);
    assert.equal([tally.LIMIT_EXCEEDED > 0, records], [true, []]);
  }
});

test.run();
