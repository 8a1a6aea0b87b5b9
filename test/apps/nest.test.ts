import { once } from "node:events";
import { cpSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase } from "../harness/database.js";
import { ROOT } from "../harness/paths.js";
import { Project } from "../harness/project.js";

const project = new Project();
const nestBuild = () => project.node("node_modules/@nestjs/cli/bin/nest.js", "build");

test.before(async () => {
  cpSync(join(ROOT, "fixtures/nest"), project.folder, { recursive: true });
  // `ts-patch install` rewrites the compiler, so the app gets a copy of its own.
  const compiler = project.path("node_modules/typescript");
  const installed = realpathSync(compiler);
  unlinkSync(compiler);
  cpSync(installed, compiler, { recursive: true });
  const env = { DATABASE_URL: await freshDatabase(), PORT: "0", TSP_CACHE_DIR: project.path(".cache") };
  Object.assign(process.env, env);
  const patching = await project.node("node_modules/ts-patch/bin/ts-patch.js", "install", "--dir", compiler);
  assert.is(patching.status, 0, patching.output);
  assert.equal(await nestBuild(), { status: 0, output: "" });
});

test("after `nest build`, the annotation alone protects the route, behind its guard", async () => {
  const app = project.start("dist/main.js");
  try {
    app.stderr.pipe(process.stderr);
    const [url] = await once(createInterface(app.stdout), "line");
    async function charge(headers) {
      const all = { "content-type": "application/json", "idempotency-key": "k", ...headers };
      const response = await fetch(`${url}/charges`, { method: "POST", headers: all, body: '{"cents":"4200"}' });
      return [response.status, await response.text(), response.headers.get("idempotent-replayed")];
    }
    const [status, body] = await charge({ "x-user": "user-1" });
    assert.equal([status, JSON.parse(String(body)).cents], [201, 4200]);
    assert.equal(await charge({ "x-user": "user-1" }), [201, body, "true"]);
    assert.is.not((await charge({ "x-user": "user-2" }))[1], body);
    assert.is((await charge({}))[0], 403);
  } finally {
    app.kill();
  }
});

test("with no `http.caller`, start-up stops and names the fix", async () => {
  project.write({ "dist/bare.js": project.read("dist/main.js").replace(/^ *http: .*$/m, "") });
  const { status, output } = await project.node("dist/bare.js");
  assert.is(status, 1);
  assert.match(output, /ChargesController\.create is an idempotent HTTP route, but `http\.caller` is not set\. Add/);
});

test("`nest build` reports a refused attribute", async () => {
  const file = "src/charges.controller.ts";
  project.write({ [file]: project.read(file).replace('ttl: "PT24H"', 'key: "#cents"') });
  const { status, output } = await nestBuild();
  assert.is(status, 1);
  assert.match(output, "An HTTP endpoint takes no 'key'");
});

test.run();
