import { deepStrictEqual as equal, match, throws } from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigurationError, configure, OutcomeUnknownError } from "onceward";
import { embedded } from "onceward/embedded";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { Calls, mustNotRun } from "../records/calls.js";
import { temporaryFolder, withRuntime } from "./stores.js";

// Longer than a socket's path may be.
const dataDir = join(temporaryFolder(), "my data", "ü".repeat(60));
const start = (method: string, key: string, settings = {}) =>
  new Worker(require.resolve("../records/owner.js"), { dataDir, method, key, ...settings });
const duplicate = new Calls(mustNotRun);

test("the folder is locked against other processes, even by a paused one, until its process dies", async () => {
  const owner = start("idempotent", "finished");
  owner.send("finish", { value: "kept" });
  await owner.next("ended");
  owner.pause();
  match((await rejection(configure({ store: embedded({ dataDir }) }), ConfigurationError)).message, /already open/);
  await owner.kill();
});

test("its timers and its lock do not keep a process alive", async () => {
  const owner = start("deduplicated", "abandoned", { isAbandoned: true, lease: "PT1S" });
  await owner.next("started");
  equal(await owner.exited, 0);
});

test("results and claims survive a crash, and the store opens again after close", async () => {
  const store = embedded({ dataDir });
  await withRuntime({ store }, async () => {
    equal(await duplicate.idempotent("finished"), "kept");
    await rejection(duplicate.deduplicated("abandoned"), OutcomeUnknownError);
    await new Calls().idempotent("closed");
  });
  equal(await withRuntime({ store }, () => duplicate.idempotent("closed")), "result");
});

test("a dataDir that is missing or unusable is refused by name", async () => {
  throws(() => embedded({} as any), ConfigurationError);
  const file = join(temporaryFolder(), "file");
  writeFileSync(file, "");
  const { message } = await rejection(configure({ store: embedded({ dataDir: file }) }), ConfigurationError);
  match(message, /embedded database in .*file could not be opened/);
});

test.run();
