import { deepStrictEqual as equal, match } from "node:assert/strict";
import type { EventEmitter } from "node:events";
import { ConfigurationError, configure } from "onceward";
import { postgres } from "onceward/postgres";
import { Pool } from "pg";
import { test } from "uvu";
import { Cluster } from "../harness/cluster.js";
import { freshDatabase } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";

test("a database restart ends no process: not through an idle connection, nor through a lent one", async () => {
  const cluster = await Cluster.start({ settings: { fsync: "off" } });
  const workers = [true, false].map(
    (isOwn) => new Worker(require.resolve("./pool-errors-app.js"), { url: cluster.url, isOwn }),
  );
  try {
    for (const worker of workers) await worker.next("ready");
    await cluster.stop();
    await cluster.resume();
    for (const worker of workers) {
      worker.send("restarted");
      const [refusal, rows] = await worker.next("lived");
      match(refusal, /not queryable/);
      equal(rows, [{ one: 1 }]);
    }
  } finally {
    await Promise.all(workers.map((worker) => worker.kill()));
    await cluster.remove();
  }
});

test("an application's pool and its clients are left as they were found, after a failed start too", async () => {
  const pool = new Pool({ connectionString: await freshDatabase(), max: 2, idleTimeoutMillis: 0 }).on(
    "error",
    () => {},
  );
  const listenersOf = (emitter: EventEmitter) => emitter.eventNames().map((name) => [name, emitter.listeners(name)]);
  const found = listenersOf(pool);
  await rejection(configure({ store: postgres({ pool }), migrate: false }), ConfigurationError);
  equal(listenersOf(pool), found);

  const runtime = await configure({ store: postgres({ pool }) });
  const lentAtClose = await pool.connect();
  await runtime.transaction("default", () => {});
  await runtime.close();
  const idleAtClose = await pool.connect();
  equal([pool, lentAtClose, idleAtClose].map(listenersOf), [found, [], []]);
  lentAtClose.release();
  idleAtClose.release();
  await pool.end();
});

test.run();
