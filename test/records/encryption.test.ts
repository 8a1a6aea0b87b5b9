import { deepStrictEqual as equal, match, ok } from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { ReplayUnavailableError, type Runtime } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { withRuntime } from "../stores/stores.js";
import { Calls, mustNotRun } from "./calls.js";

const [OLD, NEW] = [randomBytes(32), randomBytes(32)];
const duplicate = new Calls(mustNotRun);
let url: string;

test.before.each(async () => {
  url = await freshDatabase();
});

function under<Result>(keys: any[] | undefined, action: (runtime: Runtime) => Promise<Result>): Promise<Result> {
  const deduplication = { default: { finalErrors: [RangeError] } };
  return withRuntime(
    { store: postgres({ connectionString: url }), encryption: keys && { keys }, deduplication },
    action,
  );
}

const write = (keys, key: string) => under(keys, () => new Calls(() => `secret of ${key}`).idempotent(key));
const read = (keys, key: string) => under(keys, () => duplicate.idempotent(key));

test("results, final errors, unknown errors and resolutions are all sealed", async () => {
  await under([NEW], async (runtime) => {
    const operator = runtime.deduplication();
    const status = (key) => operator.status("Calls.deduplicated", key);
    const fail = (key, error) => rejection(new Calls(() => Promise.reject(error)).deduplicated(key));
    await new Calls(() => "secret").deduplicated("completed");
    await fail("failed", new RangeError("secret"));
    await fail("unknown", new Error("secret"));
    await fail("resolved", new Error());
    await operator.resolve(await status("resolved"), "secret");

    equal([await duplicate.deduplicated("completed"), await duplicate.deduplicated("resolved")], ["secret", "secret"]);
    equal((await rejection(duplicate.deduplicated("failed"), RangeError)).message, "secret");
    equal((await status("unknown")).error?.message, "secret");
  });
  const rows = await query(url, "select payload from onceward.records");
  equal(
    rows.map(({ payload }) => payload.includes("secret")),
    Array(4).fill(false),
  );
});

test("the first key seals and any opens, so keys can be introduced and rotated", async () => {
  await write(undefined, "clear");
  await write([OLD], "old");
  await write([NEW, OLD], "new");
  for (const key of ["clear", "old", "new"]) equal(await read([NEW, OLD], key), `secret of ${key}`);
  equal(await read([NEW], "new"), "secret of new");
});

test("a key is the same as bytes, hex or base64", async () => {
  await write([OLD], "key");
  const forms = [OLD.toString("hex").toUpperCase(), `${OLD.toString("base64")}\n`, OLD.toString("base64url")];
  for (const form of [...forms, new Uint8Array(OLD)]) equal(await read([form], "key"), "secret of key");
});

test("a record whose key is missing is refused, and replays once the key is back", async () => {
  await write([OLD], "key");
  match((await rejection(read([NEW], "key"), ReplayUnavailableError)).message, /not among `encryption.keys`/);
  match((await rejection(read(undefined, "key"), ReplayUnavailableError)).message, /is not configured/);
  equal(await read([OLD], "key"), "secret of key");
});

test("a payload that was changed, cut short or moved to another record is refused", async () => {
  await write([OLD], "other");
  const [{ payload: moved }] = await query(url, "delete from onceward.records returning payload");
  await write([OLD], "key");
  const [{ payload }] = await query(url, "select payload from onceward.records");
  ok(!payload.subarray(9, 21).equals(moved.subarray(9, 21)), "each payload has its own nonce");
  const flipped = [0, 1, 9, 21, payload.length - 1].map((at) => payload.map((byte, i) => (i === at ? ~byte : byte)));
  await under([OLD], async () => {
    for (const damaged of [moved, ...flipped, ...[0, 9, 25, -1].map((end) => payload.subarray(0, end))]) {
      await query(url, "update onceward.records set payload = $1", [damaged]);
      await rejection(duplicate.idempotent("key"), ReplayUnavailableError);
    }
  });
});

test.run();
