import {
  InFlightError,
  InvalidKeyError,
  KeyConflictError,
  managedClient,
  ReplayUnavailableError,
  StoreUnavailableError,
} from "onceward";
import * as assert from "uvu/assert";
import { query } from "../../harness/database.js";
import { assertFresh, assertProblem, assertReplay } from "./client.js";
import type { Stage } from "./stage.js";

const IMPATIENT = { path: "/impatient" };

/** When a key is freed, and when a failure is the final answer. */
export function failureTests(test, stage: Stage) {
  const insert = () => managedClient().get().query("insert into charge values ($1)", [stage.client.key]);
  const charges = async () => (await query(stage.url, "select from charge where id = $1", [stage.client.key])).length;
  const throwing = (error) => () => Promise.reject(error);

  test("after a handler throws, the retry runs and is not told to wait", async () => {
    const usual = stage.behaviour;
    stage.behaviour = throwing(new Error("boom"));
    assertFresh(await stage.client.send(IMPATIENT), 500);
    stage.behaviour = usual;
    const second = await stage.client.send(IMPATIENT);
    assertFresh(second);
    assertReplay(await stage.client.send(IMPATIENT), second);
    assert.is(stage.runs, 2);
  });

  test("a handler that throws after the client has hung up frees the key too", async () => {
    await stage.hangUp({}, throwing(new Error("boom")));
    assertFresh(await stage.client.send());
  });

  test("401, 403, 408, 425, 429 and 5xx free the key, for another body too", async () => {
    for (const status of [401, 403, 408, 425, 429, 500, 502, 503, 599]) {
      stage.behaviour = () => ({ status, json: {} });
      assertFresh(await stage.client.send({ ...IMPATIENT, body: `[${status}]` }), status);
    }
  });

  test("a failure after a managed transaction has committed is final", async () => {
    stage.behaviour = async () => {
      await stage.runtime.transaction("default", insert);
      throw new Error("boom");
    };
    const first = await stage.client.send();
    assertFresh(first, 500);
    assertReplay(await stage.client.send(), first);
    assert.is(await charges(), 1);
  });

  test("so is one after a commit whose reply was lost", async () => {
    stage.behaviour = async () => {
      await stage.runtime.transaction("default", async () => {
        await insert();
        void stage.proxy.loseReplyTo(/commit/i);
      });
      return { json: {} };
    };
    const first = await stage.client.send();
    assertFresh(first, 500);
    assertReplay(await stage.client.send(), first);
    assert.is(await charges(), 1);
  });

  test("a transaction that rolled back leaves the key free", async () => {
    stage.behaviour = () => stage.runtime.transaction("default", () => insert().then(throwing(new Error("boom"))));
    assertFresh(await stage.client.send(), 500);
    assertFresh(await stage.client.send(), 500);
    assert.equal([stage.runs, await charges()], [2, 0]);
  });

  test("Onceward's own errors that escape a handler get their statuses, and are not recorded", async () => {
    for (const [error, status, name, retryAfter] of [
      [new InFlightError("internal", 2500), 409, "in-flight", "3"],
      [new KeyConflictError("internal"), 422, "key-reused"],
      [new InvalidKeyError("internal"), 400, "key-invalid"],
      [new ReplayUnavailableError("internal"), 410, "replay-unavailable"],
      [new StoreUnavailableError("internal"), 503, "unavailable", "1"],
    ] as const) {
      stage.behaviour = throwing(error);
      const response = await stage.client.send({ ...IMPATIENT, headers: { "x-trace": name } });
      assertProblem(response, status, name);
      assert.equal([response.headers["retry-after"], response.headers["x-served"]], [retryAfter, name]);
      assert.not.match(response.text, "internal");
    }
    assert.is(stage.runs, 5);
  });

  test("but after a commit, even one of those is final", async () => {
    stage.behaviour = () => stage.runtime.transaction("default", insert).then(throwing(new InFlightError("", 1)));
    const first = await stage.client.send();
    assertProblem(first, 409, "in-flight");
    assertReplay(await stage.client.send(), first);
    assert.is(await charges(), 1);
  });

  for (const path of ["/timed-outside", "/timed-inside"]) {
    test(`a time-out does not free the key of a handler that is still running (${path})`, async () => {
      const gate = stage.gate();
      const first = stage.client.send({ path });
      await gate.entered;
      stage.timer.resolve();
      assertFresh(await first, 503);
      stage.timer = { promise: new Promise(() => {}), resolve() {} };
      const retry = stage.newClient().send({ path, key: stage.client.key });
      gate.open();
      const { status, headers } = await retry;
      assert.ok(headers["idempotent-replayed"] || status === 410);
      assert.is(stage.runs, 1);
    });
  }

  test("with the store out of reach, the answer is 503 and nothing runs", async () => {
    stage.proxy.refuse();
    const refused = await stage.client.send();
    stage.proxy.restore();
    assertProblem(refused, 503, "unavailable");
    assert.equal([refused.headers["retry-after"], stage.runs], ["1", 0]);
    assertFresh(await stage.client.send());
  });
}
