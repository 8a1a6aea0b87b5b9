import { test } from "uvu";
import * as assert from "uvu/assert";
import { Worker } from "../harness/worker.js";

/** These are loaded first, since what they change is not this package's doing. */
const PEERS = {
  "./nest": ["@nestjs/common", "@nestjs/core", "rxjs"],
  "./otel": ["@opentelemetry/api"],
  "./postgres": ["pg"],
  "./embedded": ["pg", "@electric-sql/pglite"],
};

const runtimeSubpaths = Object.entries(require("onceward/package.json").exports)
  .filter(([subpath, target]) => subpath !== "./package.json" && !JSON.stringify(target).includes("/transformer/"))
  .map(([subpath]) => subpath);

for (const subpath of runtimeSubpaths) {
  const specifier = `onceward${subpath.slice(1)}`;
  test(`importing ${specifier} adds no global, no subscriber and no listener`, async () => {
    const worker = new Worker(require.resolve("./importer.js"), { specifier, peers: PEERS[subpath] ?? [] });
    assert.equal(await worker.next("changes").finally(() => worker.kill()), []);
  });
}

test.run();
