import { execFile } from "node:child_process";
import { promisify, stripVTControlCharacters } from "node:util";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { ROOT } from "../harness/paths.js";
import { assertExampleRan } from "./shop.js";

async function run(script, env = {}) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [script], {
    cwd: ROOT,
    env: { ...process.env, ...env },
  });
  assert.is(stderr, "");
  return stripVTControlCharacters(stdout);
}

test("npm start shows a build error and a wrapper, and runs on the embedded store", async () => {
  const output = await run("scripts/start.mjs");
  assert.match(output, "error TS970203: 'ordrId' is not a member of OrderPlaced. Did you mean 'orderId'?");
  assert.match(output, /async settle\(command\) \{\s*return __once_0\(/);
  assert.match(output, "Records go to the embedded store.");
  assertExampleRan(output);
});

test("with DATABASE_URL the example runs on that server", async () => {
  const url = await freshDatabase();
  assertExampleRan(await run("fixtures/shop/dist/main.js", { DATABASE_URL: url }));
  assert.equal(await query(url, "select count(*)::int from onceward_example.records"), [{ count: 4 }]);
});

test.run();
