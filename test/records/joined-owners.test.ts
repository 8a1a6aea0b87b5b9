/** What the server can tell of an owner depends on the socket, so these cannot run behind a pooler. */
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually } from "../harness/expect.js";
import { whileUncommitted } from "../harness/faults.js";
import { FaultProxy } from "../harness/proxy.js";
import { Worker } from "../harness/worker.js";
import { Ledger, write } from "../transactions/ledger.js";
import { JOINED } from "./joined-owner.js";

const ledger = new Ledger(test);

const LONG_STATEMENT = "select pg_sleep(600)";
const SESSIONS = "from pg_stat_activity where datname = current_database() and application_name = 'owner'";

let owner: Worker;

test.after.each(async () => {
  await owner.kill();
  await ledger.outside.query(`select pg_terminate_backend(pid, 10000) ${SESSIONS}`);
});

async function startOwner(settings: object, url = ledger.url): Promise<void> {
  const defaults = { url: `${url}?application_name=owner`, lease: "PT1S", timeout: "PT5M" };
  owner = new Worker(require.resolve("./joined-owner.js"), { ...defaults, ...settings });
  await owner.next("started");
}

async function assertKeyIsFreed(): Promise<void> {
  const options = { ...JOINED, waitTimeout: "PT0S" };
  const retry = () => ledger.transaction(() => ledger.runtime.execute(options, () => write("retry")));
  assert.equal([(await eventually(retry)).value, await ledger.names()], ["retry", ["retry"]]);
}

async function wake() {
  owner.send("go");
  owner.resume();
  const ending = await owner.next("ended");
  assert.ok(ending.isOurs, `Not an OncewardError: ${JSON.stringify(ending)}`);
  assert.equal(await ledger.names(), ["retry"]);
  return ending;
}

for (const [next, writesAgain] of Object.entries({ queries: true, returns: false })) {
  test(`an owner that stalls past its lease and then ${next} gets an error that names the lease`, async () => {
    await startOwner({ writesAgain });
    owner.pause();
    await assertKeyIsFreed();
    const { message } = await wake();
    assert.match(message, "lease", message);
  });
}

test("an owner that is killed in a long statement loses its key", async () => {
  await startOwner({ statement: LONG_STATEMENT });
  await ledger.untilWaitFor("PgSleep");
  await owner.kill();
  await assertKeyIsFreed();
});

test("an owner that is frozen while a large reply is on its way loses its key", async () => {
  const statement = "select pg_advisory_xact_lock(1); select repeat('x', 100000) from generate_series(1, 1000)";
  await whileUncommitted(ledger.url, "select pg_advisory_xact_lock(1)", [], async () => {
    await startOwner({ statement });
    await ledger.untilWaitFor("advisory");
    owner.pause();
  });
  await assertKeyIsFreed();
  await wake();
});

test("an owner that is frozen in a long statement loses its key after its timeout", async () => {
  await startOwner({ statement: LONG_STATEMENT, timeout: "PT3S" });
  await ledger.untilWaitFor("PgSleep");
  owner.pause();
  await assertKeyIsFreed();
  await wake();
});

test("a statement that times out frees its key, though a proxy hides the cancel and the hang-up", async () => {
  const proxy = await FaultProxy.start(ledger.url);
  proxy.hideDepartures();
  await startOwner({ statement: LONG_STATEMENT, timeout: "PT3S" }, proxy.url);
  assert.is((await owner.next("ended")).code, "TRANSACTION_TIMEOUT");
  await assertKeyIsFreed().finally(() => proxy.close());
});

test.run();
