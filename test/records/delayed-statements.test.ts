import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import { InFlightError, StoreUnavailableError } from "onceward";
import { idempotent } from "onceward/express";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection, warningsDuring } from "../harness/expect.js";
import { Ledger } from "../transactions/ledger.js";
import { Calls, heldBody } from "./calls.js";

const LEASE_MS = 4000;
const lease = `PT${LEASE_MS / 1000}S`;

const ledger = new Ledger(test, () => ({
  deduplication: { default: { lease, waitTimeout: "PT0S" } },
  http: { caller: () => "anyone" },
}));

/** Matches one message, so that only its connection is held up. */
function first(pattern: RegExp): RegExp {
  let matches = 0;
  return { test: (text: string) => pattern.test(text) && matches++ === 0 } as RegExp;
}

test.after.each(() => ledger.proxy.restore());

test("a claim that arrives after it has been withdrawn is withdrawn again", async () => {
  const calls = new Calls();
  void ledger.proxy.delay(first(/claim/));
  const withdrawn = ledger.proxy.loseReplyTo(/release/);
  await rejection(calls.deduplicated("key"), StoreUnavailableError);
  await withdrawn;
  await sleep(500);
  ledger.proxy.restore();
  await eventually(async () => (await ledger.records()).length === 1);
  await eventually(async () => (await ledger.records()).length === 0);
  assert.equal([calls.runs, await calls.deduplicated("key")], [0, "result"]);
});

test("a lease is kept while the heartbeats' own connection is silent", async () => {
  const held = heldBody();
  const silenced = ledger.proxy.delay(first(/renew/));
  const owner = new Calls(held.body).deduplicated("key");
  await silenced;
  await sleep(LEASE_MS);
  const { rows } = await ledger.outside.query("select expires_at > now() as is_held from onceward.records");
  await rejection(new Calls().deduplicated("key"), InFlightError);
  held.finish("result");
  assert.equal([rows, await owner], [[{ is_held: true }], "result"]);
});

test("the cause of a route's 503 is given in one warning", async () => {
  const app = express().post("/", idempotent({ scope: "refused" }), (_request, response) => void response.end());
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  ledger.proxy.refuse();
  const warnings = await warningsDuring(async () => {
    for (const key of ["a", "b"]) {
      assert.is((await fetch(url, { method: "POST", headers: { "idempotency-key": key } })).status, 503);
    }
  }).finally(() => server.close());
  const refusals = warnings.filter(({ code }) => code === "ONCEWARD_REQUESTS_REFUSED");
  assert.is(refusals.length, 1);
  assert.instance(refusals[0].cause, StoreUnavailableError);
});

test.run();
