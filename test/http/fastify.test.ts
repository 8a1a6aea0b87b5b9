import { once } from "node:events";
import { connect } from "node:http2";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import formbody from "@fastify/formbody";
import multipartPlugin from "@fastify/multipart";
import fastify from "fastify";
import { idempotent } from "onceward/fastify";
import * as assert from "uvu/assert";
import { deferred } from "../../runtime/support/deferred.js";
import { leaveOut } from "../harness/versions.js";
import { BRIEF, PARSER_LIMIT, type StartApp } from "./suite/app.js";
import { runBehaviourSuite } from "./suite/behaviour.js";
import { assertFresh, assertProblem, assertReplay, multipart } from "./suite/client.js";
import { addFastifyPlugins, prepareFastifyReply, uploadedToFastify } from "./suite/fastify-app.js";

const start: StartApp = async (script) => {
  const app = fastify({ bodyLimit: PARSER_LIMIT });
  const handler =
    (read = (request) => request.body) =>
    async (request, reply) =>
      prepareFastifyReply(reply, await script.handle(await read(request)));
  const check = (scope, options = {}) => ({ preHandler: idempotent({ scope, ...options }) });
  const timeOut = async (_request, reply) => {
    void script.timeOut().then(() => reply.sent || reply.code(503).send({}));
  };
  const base64 = async (request) => (await buffer(request.raw)).toString("base64");

  await addFastifyPlugins(app);
  await app.register(formbody);
  app.addHook("preHandler", async (request: any, reply) => {
    request.user = request.headers["x-user"];
    if (!request.user) await reply.code(401).send();
  });
  app.route({ method: ["POST", "PUT"], url: "/work/:id?", ...check("work"), handler: handler() });
  app.post("/bytes", check("bytes"), handler(base64));
  app.post("/upload", check("upload"), handler(uploadedToFastify));
  app.post("/impatient", check("impatient", { waitTimeout: "PT0S" }), handler());
  app.post("/brief", check("brief", { lease: BRIEF }), handler());
  app.post("/timed-outside", { preHandler: [timeOut, idempotent({ scope: "outside" })] }, handler());
  app.post("/timed-inside", { preHandler: [idempotent({ scope: "inside" }), timeOut] }, handler());
  app.post("/limited", { ...check("limited"), handlerTimeout: 2000 }, handler());

  const onSend = async (request, reply, payload) => {
    reply.header("x-late", request.headers["x-trace"]);
    return `{"data":${payload}}`;
  };
  app.post("/wrapped", { ...check("wrapped"), onSend }, handler());
  const wrapSend = async (_request, reply) => {
    const { send } = reply;
    reply.send = (payload) => send.call(reply, { data: payload });
  };
  app.post("/enveloped", { ...check("enveloped"), onRequest: wrapSend }, handler());
  app.post("/sends", check("sends", { waitTimeout: "PT0S" }), async (request, reply) => {
    reply.send(prepareFastifyReply(reply, await script.handle(request.body)));
    if (request.headers["x-returns"]) return reply;
  });
  app.post("/hijacks", check("hijacks"), async (request, reply) => {
    const { status = 201, json } = await script.handle(request.body);
    reply.hijack().raw.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
  });
  await app.listen({ host: "127.0.0.1", port: 0 });
  return { server: app.server, close: () => app.close() };
};

runBehaviourSuite("Fastify", start, (test, stage) => {
  test("what an onSend hook does to a body is not done twice, and its headers are the duplicate's", async () => {
    const send = (trace) => stage.client.send({ path: "/wrapped", headers: { "x-trace": trace } });
    const first = await send("one");
    assert.is(JSON.parse(first.text).data.run, 1);
    const replay = await send("two");
    assertReplay(replay, first);
    assert.is(replay.headers["x-late"], "two");
  });

  test("nor is what a plugin's own reply.send does", async () => {
    const first = await stage.client.send({ path: "/enveloped" });
    assert.is(JSON.parse(first.text).data.run, 1);
    assertReplay(await stage.client.send({ path: "/enveloped" }), first);
  });

  for (const sent of [{ path: "/sends" }, { path: "/sends", headers: { "x-returns": "1" } }, { path: "/hijacks" }]) {
    test(`a handler may answer by itself: ${JSON.stringify(sent)}`, async () => {
      stage.behaviour = () => ({ status: stage.runs === 1 ? 503 : 201, json: { run: stage.runs } });
      assertFresh(await stage.client.send(sent), 503);
      const second = await stage.client.send(sent);
      assert.is(second.text, '{"run":2}');
      assertReplay(await stage.client.send(sent), second);
    });
  }

  test("a handler that returns nothing to a request with no body is recorded after a hang-up", async () => {
    await stage.hangUp({ body: null }, () => ({ status: 204 }));
    const { status, headers } = await stage.client.send({ body: null });
    assert.equal([status, headers["idempotent-replayed"], stage.runs], [204, "true", 1]);
  });

  test("`handlerTimeout` does not free the key of a handler that is still running", async () => {
    if (!("handlerTimeout" in fastify().initialConfig)) return leaveOut("`handlerTimeout`", "this Fastify lacks it");
    const gate = stage.gate();
    // Fastify stops the timer of a request once it has read its body.
    const sent = { path: "/limited", body: null };
    assertFresh(await stage.client.send(sent), 503);
    await stage.client.send(sent);
    gate.open();
    assert.is(stage.runs, 1);
  });

  test("it works under inject, where a body that a parser has taken apart is refused", async () => {
    const app = fastify().decorateRequest("user", "user-1");
    await app.register(multipartPlugin, { attachFieldsToBody: true });
    app.post("/", { preHandler: idempotent({ scope: "inject" }) }, async () => ({ run: ++stage.runs }));
    async function inject(payload, type = "application/json") {
      const headers = { "idempotency-key": stage.client.key, "content-type": type };
      const response = await app.inject({ method: "POST", url: "/", headers, payload });
      return { status: response.statusCode, headers: response.headers, body: response.rawPayload, text: response.body };
    }
    const first = await inject('{"a":1,"b":2}');
    assertReplay(await inject('{"b":2,"a":1}'), first);
    assertProblem(await inject('{"a":1}'), 422, "key-reused");
    assertProblem(await inject(Readable.from(['{"a":2}'])), 422, "key-reused");
    assertReplay(await inject(Readable.from(['{"a":1,', '"b":2}'])), first);
    const { body, type } = multipart("one", "content");
    assertProblem(await inject(body, type), 500, "body-unseen");
    assert.is(stage.runs, 1);
  });

  test("it works over HTTP/2, for a client that resets its stream too", async () => {
    const app = fastify({ http2: true }).decorateRequest("user", "user-1");
    const [entered, reset] = [deferred(), deferred()];
    app.addContentTypeParser("application/octet-stream", (_request, _payload, done) => done(null));
    app.post("/", { preHandler: idempotent({ scope: "h2" }) }, async (request, reply) => {
      stage.runs++;
      const body = request.body ?? (await text(request.raw));
      reply.raw.once("close", reset.resolve);
      entered.resolve();
      await reset.promise;
      return { body };
    });
    const session = connect(await app.listen({ host: "127.0.0.1", port: 0 }));
    const open = (key, type, body) =>
      session.request({ ":method": "POST", "idempotency-key": stage.client.key + key, "content-type": type }).end(body);
    async function send(key, type, body) {
      const stream = open(key, type, body);
      const [headers] = await once(stream, "response");
      return [headers[":status"], headers["idempotent-replayed"], await text(stream)];
    }
    const abandoned = open("a", "application/json", "[1]").on("error", () => {});
    await entered.promise;
    abandoned.destroy(new Error("gone"));
    assert.equal(await send("a", "application/json", "[ 1 ]"), [200, "true", '{"body":[1]}']);
    assert.equal(await send("b", "application/octet-stream", "raw"), [200, undefined, '{"body":"raw"}']);
    assert.equal(await send("b", "application/octet-stream", "raw"), [200, "true", '{"body":"raw"}']);
    assert.is((await send("b", "application/octet-stream", "other"))[0], 422);
    assert.is(stage.runs, 2);
    session.close();
    await app.close();
  });
});
