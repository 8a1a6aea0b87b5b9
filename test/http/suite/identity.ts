import { randomUUID } from "node:crypto";
import { currentOperation, type OncewardEvent } from "onceward";
import * as assert from "uvu/assert";
import { assertFresh, assertProblem, assertReplay } from "./client.js";
import type { Stage } from "./stage.js";

/** Who gets whose response: keys, callers, tenants, and duplicates that overlap. */
export function identityTests(test, stage: Stage) {
  const headerOf = (name) => (request) => request.headers?.[name] ?? request.req?.header(name);

  test("a duplicate is a replay, whether its key is bare or quoted", async () => {
    const first = await stage.client.send();
    assertFresh(first);
    assert.equal(JSON.parse(first.text), { run: 1, body: { amount: 42 } });
    assertReplay(await stage.client.send(), first);
    assertReplay(await stage.client.send({ key: `"${stage.client.key}"` }), first);
    assert.is(stage.runs, 1);
    assertFresh(await stage.client.send({ key: "k".repeat(255) }));
  });

  test("a missing, malformed, repeated or overlong key is a 400", async () => {
    assertProblem(await stage.client.send({ key: null }), 400, "key-missing");
    for (const key of ["", '""', '" "', '"open', 'a"b', "caf\u00e9", ["a", "b"], ['"a"', '"b"'], "k".repeat(256)]) {
      assertProblem(await stage.client.send({ key }), 400, "key-invalid");
    }
    assert.is(stage.runs, 0);
  });

  test("`required: false` runs a request that has no key each time, and `header` renames the key", async () => {
    await stage.configure({ required: false, header: "X-Once" });
    assertFresh(await stage.client.send());
    assertFresh(await stage.client.send());
    const sent = { headers: { "x-once": stage.client.key } };
    const first = await stage.client.send(sent);
    assertReplay(await stage.client.send(sent), first);
    assert.is(stage.runs, 3);
  });

  test("each caller and each route has its own keys, and a replay comes after authentication", async () => {
    assertFresh(await stage.client.send());
    assertFresh(await stage.client.send({ headers: { "x-user": "user-2" } }));
    assertFresh(await stage.client.send({ path: "/impatient" }));
    assertFresh(await stage.client.send({ headers: { "x-user": undefined } }), 401);
    assert.is(stage.runs, 3);
  });

  test('"shared" is one key space, which a caller of that name is not in', async () => {
    assertFresh(await stage.client.send({ headers: { "x-user": "shared" } }));
    await stage.configure({ caller: "shared" });
    const first = await stage.client.send();
    assertFresh(first);
    assertReplay(await stage.client.send({ headers: { "x-user": "user-2" } }), first);
  });

  test("a request is refused if `caller` gives no name", async () => {
    const callers = [() => undefined, () => " ", () => ({}), async () => "late", (request) => request.no.such];
    for (const caller of callers) {
      await stage.configure({ caller: caller as never });
      assertProblem(await stage.client.send(), 403, "caller-unknown");
      assertProblem(await stage.client.send(), 403, "caller-unknown");
    }
    assert.is(stage.runs, 0);
    assert.equal(stage.warnings, Array(callers.length).fill("ONCEWARD_REQUEST_REFUSED"));
  });

  test("`tenant` divides the keys and holds in the handler, but not in the connection's next request", async () => {
    const events: OncewardEvent[] = [];
    await stage.configure({ tenant: headerOf("x-tenant"), required: false }, { listeners: [(e) => events.push(e)] });
    stage.behaviour = async () => ({ json: await stage.runtime.execute({ scope: "in", key: randomUUID() }, () => 1) });
    assertFresh(await stage.client.send({ headers: { "x-tenant": "a" } }));
    assertFresh(await stage.client.send({ headers: { "x-tenant": "b" } }));
    assertFresh(await stage.client.send({ headers: { "x-tenant": "c" }, key: null }));
    assertProblem(await stage.client.send(), 403, "tenant-unknown");
    const executed = events.filter(({ type }) => type === "executed").map(({ kind, tenant }) => `${kind} ${tenant}`);
    assert.equal(executed, ["idempotent a", "http a", "idempotent b", "http b", "idempotent c"]);
  });

  test("the handler has an operation, the same on a retry, which no later request inherits", async () => {
    // It runs in the context that the request arrived in. A throw would refuse the request.
    const caller = () => {
      assert.throws(currentOperation, /outside/);
      return "user-1";
    };
    await stage.configure({ caller: caller as never });
    stage.behaviour = () => ({ status: 503, json: { id: currentOperation().id } });
    const large = [Buffer.from('{"a":"'), Buffer.alloc(100_000, "a"), Buffer.from('"}')];
    for (const sent of [{ body: large }, { path: "/bytes", type: "application/octet-stream", body: large }]) {
      const first = await stage.client.send(sent);
      assert.match(first.text, /^\{"id":"[\da-f-]{36}"\}$/);
      assert.is((await stage.client.send(sent)).text, first.text);
      assert.is.not((await stage.client.send({ ...sent, key: randomUUID() })).text, first.text);
    }
  });

  test("duplicates of a running request wait for its response", async () => {
    const gate = stage.gate();
    const all = Array.from({ length: 10 }, () => stage.client.send());
    await gate.entered;
    assertProblem(await stage.client.send({ body: "{}" }), 422, "key-reused");
    gate.open();
    const responses = await Promise.all(all);
    const first = responses.find(({ headers }) => !headers["idempotent-replayed"]);
    for (const response of responses.filter((each) => each !== first)) assertReplay(response, first);
    assert.is(stage.runs, 1);
  });

  test("past `waitTimeout` a duplicate gets 409 and Retry-After, and frees nothing", async () => {
    const sent = { path: "/impatient" };
    const gate = stage.gate();
    const first = stage.client.send(sent);
    await gate.entered;
    for (const _ of [1, 2]) {
      const refused = await stage.client.send(sent);
      assertProblem(refused, 409, "in-flight");
      assert.is(refused.headers["retry-after"], "1");
    }
    gate.open();
    await first;
    assertReplay(await stage.client.send(sent), await first);
  });

  test("close lets a running request finish, and later ones are refused", async () => {
    const gate = stage.gate();
    const first = stage.client.send();
    await gate.entered;
    const closed = stage.runtime.close();
    assertProblem(await stage.client.send(), 503, "unavailable");
    gate.open();
    await closed;
    assertProblem(await stage.client.send({ key: null }), 503, "unavailable");
    await stage.configure();
    assertReplay(await stage.client.send(), await first);
    assert.is(stage.runs, 1);
  });
}
