import { InFlightError, OutcomeUnknownError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { behindProxies, holders, nonePrepared, publishedInBoth, separateClusters } from "./databases.js";
import {
  AFTER_DECISION,
  BEFORE_DECISION,
  COMMIT,
  COMPLETE,
  killAt,
  PREPARE,
  pauseAt,
  STAKE,
  type Step,
} from "./steps.js";
import { BOTH, call, mustNotRun, NEITHER, type Urls, withRuntime, writingBoth } from "./transfers.js";

let clusters: Awaited<ReturnType<typeof separateClusters>>;
let urls: Urls;

test.before(async () => {
  clusters = await separateClusters();
  urls = clusters.urls;
});
test.after(() => clusters.remove());

const both = (source: Step["source"], destination: Step["destination"]): Step => ({ source, destination });

const UNDECIDED: [string, Step, string[]][] = [
  ["before either prepare", both({ before: PREPARE }, { before: PREPARE }), []],
  ["after the source's prepare", both({ after: PREPARE }, { before: PREPARE }), ["source"]],
  ["after the destination's prepare", both({ before: PREPARE }, { after: PREPARE }), ["destination"]],
  ["before the decision", BEFORE_DECISION, ["source", "destination"]],
];

for (const [moment, step, prepared] of UNDECIDED) {
  test(`killed ${moment}: background recovery leaves the write in neither`, async () => {
    const { id, key } = await killAt(urls, step, { isBrief: true });
    assert.equal(await holders(urls, id), prepared);
    await withRuntime(urls, { isEager: true }, async (runtime) => {
      await eventually(() => nonePrepared(urls));
      assert.equal(await publishedInBoth(urls, key), NEITHER);
      assert.equal(await runtime.resourceTransactions().status(id), {
        state: prepared.length ? "aborted" : "not-found",
      });
    });
  });
}

const DECIDED: [string, Step, string[]][] = [
  ["after the decision", AFTER_DECISION, ["source", "destination"]],
  ["after the source's commit", both({ after: COMMIT }, { before: COMMIT }), ["destination"]],
  ["after the destination's commit", both({ before: COMMIT }, { after: COMMIT }), ["source"]],
  ["after both commits", both({ after: COMMIT }, { after: COMMIT }), []],
];

for (const [moment, step, prepared] of DECIDED) {
  test(`killed ${moment}: start-up leaves the write in both`, async () => {
    const { id, key } = await killAt(urls, step);
    assert.equal(await holders(urls, id), prepared);
    await withRuntime(urls, {}, async (runtime) => {
      assert.equal(await holders(urls, id), []);
      assert.equal(await publishedInBoth(urls, key), BOTH);
      assert.equal(await runtime.resourceTransactions().status(id), { state: "committed" });
    });
  });
}

for (const kind of ["idempotent", "deduplicated"] as const) {
  for (const [moment, step] of Object.entries({
    "after the decision": AFTER_DECISION,
    "before its record": { store: { before: COMPLETE } },
  })) {
    test(`${kind}, killed ${moment}: the retry replays the result`, async () => {
      const { id, key } = await killAt(urls, step, { kind });
      await withRuntime(urls, {}, async () => assert.is(await call(kind, key, mustNotRun), id));
      assert.equal(await publishedInBoth(urls, key), BOTH);
    });
  }
}

for (const [moment, step] of Object.entries({
  "before its result is stored": { store: { before: STAKE } },
  "before the decision": BEFORE_DECISION,
})) {
  test(`idempotent, killed ${moment}: the retry runs the body`, async () => {
    const { id, key } = await killAt(urls, step, { kind: "idempotent", isBrief: true });
    await withRuntime(urls, { isEager: true }, async (runtime) => {
      assert.is.not(await call("idempotent", key, writingBoth(key)), id);
      assert.equal(await runtime.resourceTransactions().status(id), { state: "aborted" });
    });
    assert.equal(await publishedInBoth(urls, key), BOTH);
  });
}

test("deduplicated, killed before the decision: the outcome is unknown until an operator releases the key", async () => {
  const { key } = await killAt(urls, BEFORE_DECISION, { kind: "deduplicated", isBrief: true });
  await withRuntime(urls, { isEager: true }, async (runtime) => {
    await rejection(call("deduplicated", key, mustNotRun), OutcomeUnknownError);
    assert.equal(await publishedInBoth(urls, key), NEITHER);
    const records = runtime.deduplication();
    assert.ok(await records.release(await records.status("TwoPhaseTransfers.deduplicated", key)));
    await call("deduplicated", key, writingBoth(key));
  });
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("while the decision cannot be read, a key stays closed however long ago its lease ended", async () => {
  const proxies = await behindProxies(urls);
  await withRuntime(proxies.urls, { idempotency: { defaultWait: "PT0S" } }, async (runtime) => {
    proxies.coordinator.refuse();
    const { id, key } = await killAt(urls, AFTER_DECISION, { kind: "idempotent" });
    await query(
      urls.store,
      "update onceward.records set expires_at = now() - interval '1 year' where stake is not null",
    );
    await rejection(call("idempotent", key, mustNotRun), InFlightError);

    proxies.coordinator.restore();
    assert.equal(await runtime.resourceTransactions().recover(id), { state: "committed" });
    assert.is(await call("idempotent", key, mustNotRun), id);
  });
  await proxies.close();
});

test("an owner that wakes long after recovery aborted it commits nothing, and leaves the retry's record alone", async () => {
  const { id, key, owner, proxies, ended, kill } = await pauseAt(urls, BEFORE_DECISION, {
    kind: "idempotent",
    isBrief: true,
  });
  const retried = await withRuntime(urls, { isEager: true }, () =>
    call("idempotent", key, (current) => Promise.resolve(current.transactionId())),
  );
  await eventually(() => nonePrepared(urls));
  const age = "decided_at = decided_at - interval '1 year', confirmed_at = confirmed_at - interval '1 year'";
  await query(urls.coordinator, `update onceward.decisions set ${age} where id = $1`, [id]);

  await withRuntime(urls, {}, async (runtime) => {
    proxies.coordinator.restore();
    owner.resume();
    // Its patience with the coordinator may have run out while it slept.
    assert.match((await ended).code, /TRANSACTION_(TIMEOUT|ROLLED_BACK)|COMMIT_UNKNOWN/);
    assert.equal(await runtime.resourceTransactions().status(id), { state: "aborted" });
    assert.is(await call("idempotent", key, mustNotRun), retried);
  });
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  await kill();
});

test("an owner that wakes after recovery finished its commit resolves", async () => {
  const { id, key, owner, proxies, ended, kill } = await pauseAt(urls, both({ before: COMMIT }, { before: COMMIT }), {
    kind: "idempotent",
  });
  await withRuntime(urls, {}, async () => assert.is(await call("idempotent", key, mustNotRun), id));
  assert.equal(await publishedInBoth(urls, key), BOTH);
  proxies.source.restore();
  proxies.destination.restore();
  owner.resume();
  assert.equal(await ended, { isResolved: true });
  await kill();
});

test("many recoveries at once all follow the one decision", async () => {
  const proxies = await behindProxies(urls);
  await withRuntime(proxies.urls, {}, async (runtime) => {
    for (const [step, state, values] of [
      [AFTER_DECISION, "committed", BOTH],
      [BEFORE_DECISION, "aborted", NEITHER],
    ] as const) {
      proxies.coordinator.refuse();
      const { id, key } = await killAt(urls, step, { isBrief: state === "aborted" });
      proxies.coordinator.restore();
      const recoverer = async () => {
        for (;;) {
          const status = await runtime.resourceTransactions().recover(id);
          if (status.state !== "in-doubt") return status.state;
          await new Promise((resolve) => setTimeout(resolve, 50));
        }
      };
      assert.equal(new Set(await Promise.all(Array.from({ length: 8 }, recoverer))), new Set([state]));
      await eventually(() => nonePrepared(urls));
      assert.equal(await publishedInBoth(urls, key), values);
    }
  });
  await proxies.close();
});

test.run();
