/** Stored records depend on every value here. A test that fails is a change to take back, not a vector to update. */
import { deepStrictEqual as equal } from "node:assert/strict";
import { currentOperation, type Runtime, withTenant } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { withRuntime } from "../stores/stores.js";
import { Calls, mustNotRun } from "./calls.js";

let url: string;
test.before(async () => {
  url = await freshDatabase();
});

function pinned(name: string, action: (runtime: Runtime) => Promise<void>, options = {}) {
  test(name, () => withRuntime({ store: postgres({ connectionString: url }), ...options }, action));
}

/** The record that `call` leaves. */
async function stored(call: () => Promise<unknown>) {
  await query(url, "delete from onceward.records");
  await call();
  return (await query(url, "select * from onceward.records"))[0];
}

pinned("identities", async () => {
  const calls = new Calls(() => currentOperation().id);
  const vectors = {
    "731acb32-d900-4e3e-8243-527bef3a149a": () => calls.idempotent("order-1"),
    "c4b52766-ccdf-41b9-b933-c82ee130b2fc": () => withTenant("acme", () => calls.idempotent("é😀")),
    "6187f9e7-78da-4490-8cf2-f3a1b27f6e67": () => withTenant("acme", () => calls.deduplicated("order-1")),
  };
  for (const [id, call] of Object.entries(vectors)) equal([(await stored(call)).id, await call()], [id, id]);
});

pinned("only @Deduplicated keeps its key and tenant", async () => {
  const text = async (method: "idempotent" | "deduplicated") => {
    const { scope, namespace, tenant, key } = await stored(() => withTenant("acme", () => new Calls()[method]("k")));
    return [scope, namespace, tenant, key];
  };
  equal(await text("idempotent"), ["Calls.idempotent", null, null, null]);
  equal(await text("deduplicated"), ["Calls.deduplicated", "default", "acme", "k"]);
});

pinned("argument hashes", async () => {
  class Decimal {
    #text = "1.5";
    toJSON() {
      return this.#text;
    }
  }
  const [url, search] = [new URL("app://a"), new URLSearchParams("a=1")];
  const vectors = {
    "e3b0c442-98fc-4c14-9afb-f4c8996fb924": [],
    "e2b5c00d-02db-409f-a3cd-7b9cab72f6ac": ["é😀", 1.5, -0, -7n, true, false, null, undefined, "\ud800"],
    "2b2a95a7-9cb7-421a-a4b2-5a11a092f2af": [{ b: {}, a: [1], c: undefined }],
    "393f99af-2c4c-4018-947e-4ceef878fdaf": [new Date(1000), new Map(Object.entries({ b: 2, a: 1 })), new Set([2, 1])],
    "4df33214-0f17-4a18-a7e2-9fb17a9d70f4": [Buffer.of(1, 2), new ArrayBuffer(1), /a/i, url, search],
    "9285e7e6-187b-4681-93cc-8f366bb7f52d": [new Decimal(), Object.assign(new Date(0), { zone: "UTC" })],
  };
  for (const [hash, args] of Object.entries(vectors)) {
    equal((await stored(() => new Calls().deduplicated("key", ...args))).fingerprint, hash);
  }
});

pinned("the built-in codecs' bytes", async (runtime) => {
  const vectors = [
    ["json", undefined, "="],
    ["json", { b: [1.5, null, true], a: "é\ud800" }, '={"b":[1.5,null,true],"a":"é\\ud800"}'],
    ["structured", { a: [1, "é"], b: undefined }, '=!{"a":["Array",1,"é"],"b":["undefined"]}'],
    ["structured", [-0, Number.NaN, 5n], '=!["Array",["number","-0"],["number","NaN"],["bigint","5"]]'],
    ["structured", new Map([[new Date(1), new Set([2])]]), '=!["Map",["Array",["Date",1],["Set",2]]]'],
    ["structured", [Buffer.of(1), Uint16Array.of(1)], '=!["Array",["Buffer","AQ=="],["Uint16Array","AQA="]]'],
    ["structured", new ArrayBuffer(1), '=!["ArrayBuffer","AA=="]'],
  ] as const;
  for (const [codec, value, text] of vectors) {
    const call = () => runtime.execute({ scope: "vector", key: 1, codec }, () => value);
    equal(String((await stored(call)).payload), text);
    equal(await call(), { outcome: "replayed", value });
  }
});

pinned(
  "a final error",
  async () => {
    const calls = new Calls(() => Promise.reject(Object.assign(new RangeError("no"), { limit: 5 })));
    equal(
      String((await stored(() => rejection(calls.deduplicated("key")))).payload),
      '=!{"className":"RangeError","name":"RangeError","message":"no","fields":{"limit":5},"getters":{}}',
    );
  },
  { deduplication: { default: { finalErrors: [RangeError] } } },
);

pinned(
  "a sealed payload",
  async () => {
    const [label, nonce, tag] = ["76326eede032adfb", "01".repeat(12), "f3b41386bfdb6cde163a2f4450761e0d"];
    await stored(() => new Calls().idempotent("order-1"));
    const sealed = Buffer.from(`2a${label}${nonce}${tag}2f6609e7ae4a7b6b65`, "hex");
    await query(url, "update onceward.records set payload = $1", [sealed]);
    equal(await new Calls(mustNotRun).idempotent("order-1"), "sealed");
  },
  { encryption: { keys: [Buffer.alloc(32, 7)] } },
);

test.run();
