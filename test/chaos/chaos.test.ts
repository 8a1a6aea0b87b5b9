import { test } from "uvu";
import * as assert from "uvu/assert";
import { runChaos } from "./chaos.js";
import { FAULTS } from "./faults.js";
import { OPERATIONS } from "./operations.js";

test("every rule holds through every kind of fault", async () => {
  const kinds = Object.keys(FAULTS);
  const report = await runChaos({ seed: "short", calls: 3000, faults: kinds.length, workers: 3 });
  assert.equal(report.violations, {});
  assert.equal(Object.keys(report.faults), kinds.toSorted());
  assert.equal(Object.keys(report.runs), Object.keys(OPERATIONS).toSorted());
  assert.ok(report.answers.replayed > 0);
});

test("the check catches a build with no fencing", async () => {
  const settings = { calls: 600, faults: 3, workers: 3, kinds: ["pause-worker"], sabotages: ["no-fencing"] } as const;
  // Whether a pause catches an owner in mid-body is up to the machine. Most runs have several that do.
  for (const seed of "abcdefgh") {
    const { violations } = await runChaos({ seed, ...settings });
    if (violations["each key has one result, which is still replayed"]) return;
  }
  assert.unreachable("no run noticed");
});

test("the check catches a second effect, a second joined write and half a commit", async () => {
  const sabotages = ["rerun-unknown", "no-joined-record", "half-commit"] as const;
  const { violations } = await runChaos({ seed: "broken", calls: 1500, faults: 0, workers: 1, sabotages });
  const doubled = violations["no key takes effect twice"]!.join("\n");
  assert.match(doubled, /^deduplicated\//m);
  assert.match(doubled, /^joined\//m);
  assert.ok(violations["writes are on both sides or neither"]);
});

test.run();
