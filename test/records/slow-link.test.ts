import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase, query } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";
import { Worker } from "../harness/worker.js";
import { Ledger } from "../transactions/ledger.js";

const MIB = 1 << 20;

const ledger = new Ledger(test);

/** Random, so that it cannot be made smaller on the way. */
const textOf = (bytes: number) => randomBytes(bytes * 0.75).toString("base64");

const execute = (key: number | string, result: string, lease: string) =>
  ledger.runtime.execute({ scope: "slow-link", key, lease, codec: "json" }, async () => result);

const recorded = async () => (await ledger.records()).filter((state) => state === "completed").length;

/** In a process of its own, since it must outlast the runtime's patience, and the other tests can run meanwhile. */
async function sendForTwelveSeconds() {
  const url = await freshDatabase();
  const proxy = await FaultProxy.start(url);
  const maxResultBytes = 32 * MIB;
  const settings = { url: proxy.url, method: "idempotent", key: "key", lease: "PT5S", maxResultBytes };
  const owner = new Worker(require.resolve("./owner.js"), settings);
  await owner.next("started");
  proxy.throttle(2 * MIB);
  owner.send("finish", { value: textOf(24 * MIB) });
  await owner.next("ended");
  await Promise.all([owner.kill(), proxy.close()]);
  const records = await query(url, "select state, payload is not null as is_kept from onceward.records");
  return { records, output: owner.output };
}

let longSend: ReturnType<typeof sendForTwelveSeconds>;

test.before(() => {
  longSend = sendForTwelveSeconds();
});
test.after.each(() => ledger.proxy.throttle(Infinity));

test("results that have queued for longer than a lease are still recorded after a brief outage", async () => {
  const result = textOf(MIB / 4);
  ledger.proxy.throttle(2 * MIB);
  const calls = Array.from({ length: 60 }, (_, key) => execute(key, result, "PT3S"));
  // The link takes over three seconds to carry these.
  await eventually(async () => (await recorded()) >= 28);
  ledger.proxy.refuse();
  await sleep(300);
  ledger.proxy.throttle(Infinity);
  ledger.proxy.restore();
  await Promise.all(calls);
  assert.is(await recorded(), calls.length);
});

test("a small result is recorded while large ones still queue", async () => {
  const result = textOf(MIB);
  ledger.proxy.throttle(2 * MIB);
  const large = Array.from({ length: 20 }, (_, key) => execute(key, result, "PT2M"));
  await eventually(recorded);
  await execute("small", "result", "PT2M");
  const recordedBefore = await recorded();
  ledger.proxy.throttle(Infinity);
  await Promise.all(large);
  assert.ok(recordedBefore < large.length - 4, `It waited for ${recordedBefore - 1} large results.`);
  assert.is(await recorded(), large.length + 1);
});

test("a result that takes longer to send than a reply may take is recorded", async () => {
  assert.equal(await longSend, { records: [{ state: "completed", is_kept: true }], output: "" });
});

test.run();
