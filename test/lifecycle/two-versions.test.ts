import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";
import type { Runtime } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { minifiedBundle } from "../harness/bundle.js";
import { rejection } from "../harness/expect.js";

const VERSION: string = require("onceward/package.json").version;
const OTHER_VERSION = "99.98.97";

let host: typeof import("./bundled/library.js");
let other: typeof host;
let runtime: Runtime;
let isPatched = false;

const anotherVersion: Plugin = {
  name: "another-version",
  setup(build) {
    build.onLoad({ filter: /dist[\\/]runtime[\\/]support[\\/]version\.js$/ }, ({ path }) => {
      const contents = readFileSync(path, "utf8").replaceAll(`"${VERSION}"`, `"${OTHER_VERSION}"`);
      isPatched = contents.includes(OTHER_VERSION);
      return { contents };
    });
  },
};

test.before(async () => {
  const entry = require.resolve("./bundled/library.js");
  host = require(await minifiedBundle(entry));
  runtime = await host.configure({ store: host.memory() });
  other = require(await minifiedBundle(entry, { plugins: [anotherVersion] }));
});
test.after(() => runtime.close());

test("the runtime states the version that package.json has", () => {
  assert.ok(isPatched, `dist/runtime/support/version.js does not hold "${VERSION}"`);
});

const USES: Record<string, () => Promise<unknown>> = {
  withTenant: async () => other.withTenant("a", () => runtime.execute({ scope: "versions", key: 1 }, () => "a")),
  configure: async () => (await other.configure({ store: other.memory() })).close(),
  currentOperation: () => runtime.execute({ scope: "versions", key: 2 }, () => other.currentOperation().id),
  managedClient: async () => other.managedClient().getOrPool(),
};

for (const [name, use] of Object.entries(USES)) {
  test(`a copy of another version is refused, with both versions named: ${name}`, async () => {
    const { message } = await rejection(use(), other.ConfigurationError);
    for (const version of [VERSION, OTHER_VERSION]) assert.match(message, version);
  });
}

test("the first copy goes on working", async () => {
  assert.is((await runtime.execute({ scope: "versions", key: 3 }, () => {})).outcome, "executed");
});

test.run();
