import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Runtime } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { minifiedBundle } from "../harness/bundle.js";
import { gate, rejection } from "../harness/expect.js";

let bundle: typeof import("./hono-time-outs-app.js");
let runtime: Runtime;

test.before(async () => {
  bundle = require(await minifiedBundle(require.resolve("./hono-time-outs-app.js")));
  runtime = await bundle.configure({ store: bundle.memory(), http: { caller: "shared" } });
});
test.after(() => runtime.close());

/** The status of each of three requests with one key, and whether it was a replay. */
async function sendThrice(app, path: string) {
  const headers = { "idempotency-key": randomUUID() };
  const answers: string[] = [];
  for (const _ of [1, 2, 3]) {
    const response = await app.request(path, { method: "POST", headers });
    answers.push(`${response.status}${response.headers.has("idempotent-replayed") ? " replayed" : ""}`);
  }
  return answers;
}

test("the bundle has lost the name of Hono's time-out", () => {
  assert.is.not(bundle.ownTimeoutName, "timeout");
});

const TIMED_OUT = ["504", "504 replayed", "504 replayed"];
const ANSWERS = {
  "/own": TIMED_OUT,
  "/deep/1": TIMED_OUT,
  "/mounted": TIMED_OUT,
  "/answering": ["500", "500 replayed", "500 replayed"],
  // Inside `every`, the error passes the check before Hono makes a response of it, so there is none to keep.
  "/combined": ["504", "410", "410"],
};

for (const [path, expected] of Object.entries(ANSWERS)) {
  test(`three requests that time out make one charge: ${path}`, async () => {
    const provider = gate();
    let charges = 0;
    const app = bundle.createApp(() => {
      charges++;
      return provider.opened;
    });
    const answers = await sendThrice(app, path).finally(provider.open);
    assert.equal([answers, charges], [expected, 1]);
  });
}

test("so do they when the handler ends while the time-out's answer is on its way", async () => {
  const provider = gate();
  let charges = 0;
  const charge = () => {
    charges++;
    return provider.opened;
  };
  const app = bundle.createApp(charge, () => nextTurn(provider.open()));
  assert.equal([await sendThrice(app, "/own"), charges], [TIMED_OUT, 1]);
});

test("a handler's own 504, behind a time-out that has not fired, frees the key", async () => {
  let attempts = 0;
  const app = bundle.createApp(async () => {
    if (++attempts === 1) throw new bundle.HTTPException(504);
  });
  assert.equal(await sendThrice(app, "/patient"), ["504", "201", "201 replayed"]);
});

test("a Hono that does not show its handlers is refused before any of them runs", async () => {
  const context = { req: { url: "http://localhost/own", routeIndex: 0 } };
  const check = bundle.idempotent({ scope: "unknown-hono" });
  const error = await rejection(check(context, async () => assert.unreachable("the handler ran")));
  assert.is(error.code, "CONFIGURATION");
  assert.match(error.message, "Hono 4.8 or later");
});

test.run();
