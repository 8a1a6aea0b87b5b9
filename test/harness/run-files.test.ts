import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runFiles } from "./run-files.js";

const folder = mkdtempSync(join(__dirname, "samples-"));
test.after(() => rmSync(folder, { recursive: true }));

function run(source, env = {}) {
  const file = join(folder, "sample.js");
  writeFileSync(file, `const { suite, test } = require("uvu"); test("passes", () => {}); ${source}; test.run();`);
  return runFiles([file], { ...process.env, ...env }, () => {});
}

test("a sound file passes", async () => {
  assert.equal(await run(""), { passed: 1, failed: 0 });
});

for (const [fault, source] of Object.entries({
  "a before hook throws": "test.before(() => { throw new Error() })",
  "an after.each hook throws": "test.after.each(() => { throw new Error() })",
  "a test throws a non-Error": 'test("throws", () => { throw "text" })',
  "a suite lacks .run()": 'suite("forgotten")("never runs", () => {})',
  "a test is skipped": 'test.skip("skipped", () => {})',
  "the process exits early": 'test("exits", () => process.exit(0))',
})) {
  test(`the run fails when ${fault}`, async () => {
    assert.is((await run(source)).failed, 1);
  });
}

test("the run fails when a test never ends", async () => {
  const { failed } = await run('test("hangs", () => new Promise(() => {}))', { TEST_TIMEOUT_MS: "200" });
  assert.is(failed, 1);
});

test("the run fails when no file matches", async () => {
  assert.is((await runFiles([], process.env, () => {})).failed, 1);
});

test.run();
