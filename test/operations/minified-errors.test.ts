import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";
import { memory } from "onceward/memory";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { minifiedBundle } from "../harness/bundle.js";
import { freshDatabase } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { Calls, mustNotRun } from "../records/calls.js";
import { withRuntime } from "../stores/stores.js";

const ENTRY = require.resolve("../lifecycle/bundled/payouts.js");
const CLASSES = ["Declined", "Blocked", "Stolen"];
const ADDED_CODE = `let added = 0; exports.add = () => { ${"added++;".repeat(100)} };\n`;

/** The minifier deals out names in order of use, so a new variable that is used often shifts the rest. */
const editedElsewhere: Plugin = {
  name: "edited-elsewhere",
  setup(build) {
    build.onLoad({ filter: /payouts\.js$/ }, ({ path }) => ({
      contents: ADDED_CODE + readFileSync(path, "utf8"),
    }));
  },
};

async function report(file: string, url: string) {
  const worker = new Worker(file, { url });
  return await worker.next("report").finally(() => worker.kill());
}

/** Records the errors in one build, and gives what the other makes of them. */
async function replayAcross(recorder: string, replayer: string) {
  const url = await freshDatabase();
  const [first, second] = [await report(recorder, url), await report(replayer, url)];
  assert.equal([first.runs, first.classes, second.runs], [CLASSES.length, CLASSES, 0]);
  return { classes: second.classes, isRenamed: String(first.builtNames) !== String(second.builtNames) };
}

test("a final error replays as its class in the same minified build", async () => {
  const build = await minifiedBundle(ENTRY);
  assert.equal(await replayAcross(build, build), { classes: CLASSES, isRenamed: false });
});

test("and in a build that was minified to other names", async () => {
  const builds = [await minifiedBundle(ENTRY), await minifiedBundle(ENTRY, { plugins: [editedElsewhere] })] as const;
  assert.equal(await replayAcross(...builds), { classes: CLASSES, isRenamed: true });
});

test("a class with a name in its source is found wherever it stands in the list", async () => {
  const minified = (name: string) => new Function(`return class t extends Error { name = "${name}" }`)();
  const [Declined, Closed, Added] = ["Declined", "Closed", "Added"].map(minified);
  const store = memory();
  const pay = (finalErrors, body) =>
    withRuntime({ store, deduplication: { default: { finalErrors } } }, () =>
      rejection(new Calls(body).deduplicated("key")),
    );
  await pay([Declined, Closed], () => Promise.reject(new Declined()));
  assert.instance(await pay([Added, Closed, Declined], mustNotRun), Declined);
});

test.run();
