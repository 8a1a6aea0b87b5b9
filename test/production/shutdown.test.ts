import { Client } from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createLedger } from "../chaos/evidence.js";
import { freshDatabase, query } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { withRuntime } from "../stores/stores.js";
import { callEach, errorsOf, NAMES, patientOptions, replayable } from "./every-annotation.js";

test("on SIGTERM running calls finish and are recorded, new ones are refused, and the process ends by itself", async () => {
  const urls = await Promise.all([freshDatabase(), freshDatabase()]);
  await createLedger(urls);
  // The lock keeps each body that writes from ending until the shutdown has begun.
  const blocker = new Client({ connectionString: urls[0] });
  await blocker.connect();
  await blocker.query("begin; lock table debits");

  const server = new Worker(require.resolve("./server.js"), { urls });
  await server.next("running");
  await eventually(
    async () =>
      (
        await query(
          urls[0],
          "select from pg_locks where not granted and database = (select oid from pg_database where datname = current_database())",
        )
      ).length >= 9,
  );
  const exited = server.kill("SIGTERM");
  const late = errorsOf(await server.next("late"));
  await blocker.end();
  const answers = await server.next("answers");
  await exited;

  assert.equal([await server.exited, server.output], [0, ""]);
  assert.equal(Object.keys(late), NAMES);
  assert.equal(errorsOf(answers), {});
  assert.equal(
    await query(urls[0], "select from onceward.records where state in ('running', 'staked', 'unknown')"),
    [],
  );
  assert.equal(replayable(await withRuntime(patientOptions(urls), () => callEach("key"))), replayable(answers));
});

test.run();
