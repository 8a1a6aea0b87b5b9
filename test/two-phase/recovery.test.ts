import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { memory } from "onceward/memory";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, warningsDuring } from "../harness/expect.js";
import { ROOT } from "../harness/paths.js";
import { behindProxies, freshUrls, holders, nonePrepared, preparedIn, publishedInBoth } from "./databases.js";
import { AFTER_DECISION, BEFORE_DECISION, COMMIT, killAt, reach } from "./steps.js";
import {
  BOTH,
  call,
  inTransaction,
  mustNotRun,
  NEITHER,
  type Setup,
  type Urls,
  withRuntime,
  writingBoth,
} from "./transfers.js";

let urls: Urls;

test.before(async () => {
  urls = await freshUrls();
  await recoverOnce(urls);
});

/** Start-up runs one whole round of recovery. */
function recoverOnce(places: Urls, setup: Setup = {}): Promise<void> {
  return withRuntime(places, setup, async () => {});
}

function age(id: string, days: number) {
  const shift = (column: string) => `${column} = ${column} - $2 * interval '1 day'`;
  return query(
    urls.coordinator,
    `update onceward.decisions set ${shift("decided_at")}, ${shift("confirmed_at")} where id = $1`,
    [id, days],
  );
}

/** Lets a process on `places` confirm the decision if it will, and then drop it a month later. */
async function offerToForget(id: string, places: Urls, setup?: Setup): Promise<void> {
  // The first round finishes what it can, and the second finds it done.
  await recoverOnce(places, setup);
  await recoverOnce(places, setup);
  await age(id, 30);
  await recoverOnce(places, setup);
}

const stateOf = (id: string) =>
  withRuntime(urls, {}, async (runtime) => (await runtime.resourceTransactions().status(id)).state);

test("a decision is kept for a week after it was confirmed, and then dropped", async () => {
  const id = await withRuntime(urls, {}, () => inTransaction(writingBoth(randomUUID())));
  await recoverOnce(urls);
  await age(id, 6.9);
  assert.is(await stateOf(id), "committed");
  await age(id, 0.2);
  assert.is(await stateOf(id), "not-found");
});

test("a decision is kept for as long as a participant is down, while others are confirmed", async () => {
  const key = randomUUID();
  const proxies = await behindProxies(urls);
  const isConfirmed = async (id: string) =>
    (await query(urls.coordinator, "select confirmed_at from onceward.decisions where id = $1", [id]))[0]
      .confirmed_at !== null;
  await withRuntime(proxies.urls, {}, async () => {
    const [, stuck] = await Promise.all([
      reach(proxies, { destination: { before: COMMIT } }),
      inTransaction(writingBoth(key)),
    ]);
    const done = await inTransaction((current) => current.read("source", key).then(current.transactionId));
    await eventually(() => isConfirmed(done));
    assert.not.ok(await isConfirmed(stuck));
    await age(stuck, 30);
  });
  await proxies.close();
  await recoverOnce(urls);
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("a process that gives the participants' names to other databases does not drop their decision", async () => {
  const { id, key } = await killAt(urls, AFTER_DECISION);
  await offerToForget(id, { ...urls, destination: await freshDatabase() });
  assert.equal(await holders(urls, id), ["destination"]);
  assert.is(await stateOf(id), "committed");
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("a process with another store does not drop the decision that a record waits for", async () => {
  const { id, key } = await killAt(urls, AFTER_DECISION, { kind: "idempotent" });
  await offerToForget(id, urls, { store: memory() });
  assert.equal(await publishedInBoth(urls, key), BOTH);
  await withRuntime(urls, { idempotency: { defaultWait: "PT0S" } }, async () =>
    assert.is(await call("idempotent", key, mustNotRun), id),
  );
});

test("recovery leaves alone what is not its coordinator's, even where that is a copy of its own", async () => {
  const copy = `copy_${randomBytes(6).toString("hex")}`;
  await eventually(() =>
    query(urls.store, `create database ${copy} template ${new URL(urls.coordinator).pathname.slice(1)}`),
  );
  const foreign = `another-manager-${randomUUID()}`;
  await query(urls.source, `begin; prepare transaction '${foreign}'`);
  const { id, key } = await killAt(urls, AFTER_DECISION, { isBrief: true });
  const overdue =
    "select from pg_prepared_xacts where gid like $1 and clock_timestamp() - prepared > split_part(gid, ':', 5)::int * interval '1 ms'";
  await eventually(async () => (await query(urls.source, overdue, [`%${id}%`])).length === 2);

  await recoverOnce({ ...urls, coordinator: new URL(`/${copy}`, urls.coordinator).href });
  assert.equal(await holders(urls, id), ["source", "destination"]);
  await recoverOnce(urls);
  assert.equal(await publishedInBoth(urls, key), BOTH);
  assert.equal(await preparedIn(urls.source), [foreign]);
  await query(urls.source, `rollback prepared '${foreign}'`);
});

test("a branch that this role cannot finish is a warning: the application starts, and the decision is kept", async () => {
  const role = `rotated_${randomBytes(4).toString("hex")}`;
  await query(
    urls.source,
    `create role ${role} login; grant usage on schema onceward to ${role}; grant all on all tables in schema onceward to ${role}`,
  );
  const { id, key } = await killAt(urls, AFTER_DECISION);
  const warnings = await warningsDuring(() =>
    offerToForget(id, { ...urls, source: urls.source.replace("postgres@", `${role}@`) }),
  );
  assert.is(warnings[0].code, "ONCEWARD_BACKGROUND_FAILED");
  assert.match(warnings[0].message, "permission denied to finish prepared transaction");
  assert.equal(await holders(urls, id), ["source"]);

  assert.is(await stateOf(id), "committed");
  assert.equal(await publishedInBoth(urls, key), BOTH);
  assert.ok(await nonePrepared(urls));
});

test("the manual's steps for an operator follow the decision, or record an abort", async () => {
  const manual = readFileSync(join(ROOT, "docs/resource-transactions.md"), "utf8");
  const [settle] = /select case when exists.*?;/s.exec(manual)!;
  for (const [step, values] of [
    [AFTER_DECISION, BOTH],
    [BEFORE_DECISION, NEITHER],
  ] as const) {
    const { key } = await killAt(urls, step);
    for (const url of [urls.source, urls.destination]) {
      const [gid] = await preparedIn(url);
      const [{ command }] = await query(urls.coordinator, settle.replace("ID", gid.split(":")[2]));
      await query(url, `${command} '${gid}'`);
    }
    assert.equal(await publishedInBoth(urls, key), values);
  }
});

test.run();
