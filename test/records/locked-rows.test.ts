import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { despiteFault, whileUncommitted } from "../harness/faults.js";
import { Ledger, sql } from "../transactions/ledger.js";
import { heldBody, mustNotRun } from "./calls.js";

const ledger = new Ledger(test, () => ({ idempotency: { defaultWait: "PT1M" } }));

const KEYS = Array.from({ length: 30 }, (_, key) => key);
const DELETE = "delete from onceward.records where scope = any($1)";
const boom = new Error("boom");

/** In the middle, so that they share a batch with others. The second set outnumbers the runtime's connections. */
const LOCKED = { "one locked row": [15], "ten locked rows": KEYS.slice(10, 20) };

/** The scope is stored in clear, and so tells the rows apart. */
const execute = (key: number, body: () => unknown, lease = "PT2M") =>
  ledger.runtime
    .execute({ scope: String(key), key, lease, codec: "json" }, async () => await body())
    .then(({ value }) => value);

async function startAll(lease?: string) {
  const bodies = KEYS.map(heldBody);
  const results = KEYS.map((key) => execute(key, bodies[key].body, lease));
  await Promise.all(bodies.map(({ started }) => started));
  return { bodies, results };
}

/** Waits until the leases have been renewed at least twice more. */
async function untilRenewed(keys: number[]): Promise<void> {
  const [{ end }] = (await ledger.outside.query("select now() + interval '2 s' as end")).rows;
  const text = "select from onceward.records where scope = any($1) and expires_at > $2";
  await eventually(async () => (await ledger.outside.query(text, [keys, end])).rowCount === keys.length);
}

async function assertRecorded(results: Promise<unknown>[]): Promise<void> {
  assert.equal(await Promise.all(results), KEYS);
  assert.equal(await Promise.all(KEYS.map((key) => execute(key, mustNotRun))), KEYS);
}

/** While keys have been new, the runtime claims them by another statement. */
async function callNewKeys(): Promise<void> {
  await Promise.all(
    Array.from({ length: 600 }, (_, key) => ledger.runtime.execute({ scope: "new", key }, async () => {})),
  );
}

for (const [fault, locked] of Object.entries(LOCKED)) {
  const others = KEYS.filter((key) => !locked.includes(key));
  const ofOthers = (results: Promise<unknown>[]) => Promise.all(others.map((key) => results[key]));
  const whileLocked = <Value>(action: () => Promise<Value>) => whileUncommitted(ledger.url, DELETE, [locked], action);

  /** Calls every key at once while `text` is uncommitted. */
  async function assertClaimsPass(text: string, values: unknown[]): Promise<void> {
    let results!: Promise<unknown>[];
    await whileUncommitted(ledger.url, text, values, () => {
      results = KEYS.map((key) => execute(key, () => key));
      return ofOthers(results);
    }).finally(() => Promise.allSettled(results));
    await assertRecorded(results);
  }

  test(`with ${fault}, other leases are renewed`, async () => {
    const { bodies, results } = await startAll("PT1S");
    await whileLocked(() => untilRenewed(others)).finally(() => {
      for (const key of KEYS) bodies[key].finish(key);
      return Promise.allSettled(results);
    });
    await assertRecorded(results);
  });

  test(`with ${fault}, other results are recorded`, async () => {
    const { bodies, results } = await startAll();
    await whileLocked(async () => {
      for (const key of KEYS) bodies[key].finish(key);
      await ofOthers(results);
      assert.is((await ledger.records()).filter((state) => state === "completed").length, others.length);
    }).finally(() => Promise.allSettled(results));
    await assertRecorded(results);
  });

  test(`with ${fault}, other keys are released`, async () => {
    const { bodies, results } = await startAll();
    const errors = results.map((result) => rejection(result));
    await whileLocked(async () => {
      for (const key of KEYS) bodies[key].fail(boom);
      await ofOthers(errors);
      assert.is((await ledger.records()).length, locked.length);
    }).finally(() => Promise.allSettled(errors));
    assert.ok((await Promise.all(errors)).every((error) => error === boom));
    await assertRecorded(KEYS.map((key) => execute(key, () => key)));
  });

  test(`with ${fault} of finished calls, new keys are claimed`, async () => {
    await Promise.all(locked.map((key) => execute(key, () => key)));
    await callNewKeys();
    await assertClaimsPass(DELETE, [locked]);
  });

  test(`with ${fault} that nobody else can see yet, new keys are claimed`, async () => {
    await Promise.all(locked.map((key) => execute(key, () => "never committed")));
    const { rows } = await ledger.outside.query("delete from onceward.records r returning to_jsonb(r) as record");
    await callNewKeys();
    const insert = "insert into onceward.records select * from jsonb_populate_recordset(null::onceward.records, $1)";
    await assertClaimsPass(insert, [JSON.stringify(rows.map(({ record }) => record))]);
  });

  test(`with ${fault}, other expired records are taken over`, async () => {
    await Promise.all(KEYS.map((key) => execute(key, () => "expired")));
    await ledger.outside.query("update onceward.records set expires_at = now()");
    await assertClaimsPass(DELETE, [locked]);
  });
}

test("heartbeats get through while every other connection is stuck", async () => {
  const { bodies, results } = await startAll("PT1S");
  const [beating, completing, failing] = [KEYS.slice(0, 10), KEYS.slice(10, 20), KEYS.slice(20)];
  const status = () => ledger.runtime.deduplication().status("stuck", "key");
  const { operationId } = await status();
  const isStuck = ledger.proxy.delay(new RegExp(`claim|complete|release|select 'stuck'|${operationId}`));

  const stuck = KEYS.flatMap((key) => [
    status(),
    ledger.transaction(() => sql("select 'stuck'")),
    execute(key + KEYS.length, () => key),
  ]);
  for (const key of completing) bodies[key].finish(key);
  for (const key of failing) bodies[key].fail(boom);
  const ended = Promise.allSettled([...stuck, ...results]);
  await isStuck;
  await despiteFault(untilRenewed(beating)).finally(() => {
    ledger.proxy.restore();
    for (const key of beating) bodies[key].finish(key);
    return ended;
  });
  assert.equal(await Promise.all(beating.map((key) => execute(key, mustNotRun))), beating);
});

test.run();
