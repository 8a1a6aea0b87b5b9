import { once } from "node:events";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import compression from "compression";
import express from "express";
import multer from "multer";
import { currentOperation, KeyConflictError, managedClient } from "onceward";
import { idempotent } from "onceward/express";
import { lt, major } from "semver";
import * as assert from "uvu/assert";
import { deferred } from "../../runtime/support/deferred.js";
import { rejection } from "../harness/expect.js";
import { installedVersion, leaveOut } from "../harness/versions.js";
import { BRIEF, PARSER_LIMIT, type StartApp } from "./suite/app.js";
import { runBehaviourSuite } from "./suite/behaviour.js";
import { assertFresh, assertProblem, assertReplay, multipart } from "./suite/client.js";
import { expressMiddleware, sendWithExpress } from "./suite/express-app.js";

const app = express().set("env", "test");
const limit = PARSER_LIMIT;
const parsers = [express.json({ limit }), express.urlencoded({ limit, extended: false }), express.text({ limit })];

/** Express 4 ignores a handler's promise, so its apps pass a rejection on by themselves. */
function passingErrors(handler) {
  if (major(installedVersion("express")) > 4) return handler;
  return (request, response, next) => Promise.resolve(handler(request, response, next)).catch(next);
}

const start: StartApp = async (script) => {
  const handler = (read = (request) => request.body) =>
    passingErrors(async (request, response) => sendWithExpress(response, await script.handle(await read(request))));
  const timeOut = (_request, response, next) => {
    void script.timeOut().then(() => response.headersSent || response.status(503).json({}));
    next();
  };
  const base64 = async (request) => (await buffer(request)).toString("base64");
  const uploaded = (request) => String(request.file.buffer);

  app.use(expressMiddleware, (request, response, next) => {
    request.user = request.headers["x-user"];
    return request.user ? next() : response.status(401).end();
  });
  app.all(["/work", "/work/:id"], parsers, idempotent({ scope: "work" }), handler());
  app.post("/bytes", idempotent({ scope: "bytes" }), handler(base64));
  app.post("/upload", idempotent({ scope: "upload" }), multer().single("file"), handler(uploaded));
  app.post("/upload-first", multer().single("file"), idempotent({ scope: "upload" }), handler(uploaded));
  app.post("/impatient", idempotent({ scope: "impatient", waitTimeout: "PT0S" }), parsers, handler());
  app.post("/brief", idempotent({ scope: "brief", lease: BRIEF }), handler());
  app.post("/timed-outside", timeOut, idempotent({ scope: "outside" }), handler());
  app.post("/timed-inside", idempotent({ scope: "inside" }), timeOut, handler());
  app.post("/compressed", idempotent({ scope: "compressed" }), compression({ threshold: 0 }), handler());
  app.use("/mounted", idempotent({ scope: "mounted" }), express.Router().post("/", handler()));
  app.post("/twice", idempotent({ scope: "twice" }), idempotent({ scope: "twice" }), handler());
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, close: () => once(server.close(), "close") };
};

runBehaviourSuite("Express", start, (test, stage) => {
  /** Adds a route with a handler of the test's own. */
  function route(handler, options = {}) {
    const path = `/${stage.client.key}`;
    app.post(path, idempotent({ scope: path, ...options }), (request, response, next) => {
      stage.runs++;
      return passingErrors(handler)(request, response, next);
    });
    return { path };
  }

  test("a parser after the check reads the body, compressed or not", async () => {
    const first = await stage.client.send({ path: "/impatient", body: '{"a":1,"b":2}' });
    assert.equal(JSON.parse(first.text).body, { a: 1, b: 2 });
    const zipped = (body) => ({ path: "/impatient", headers: { "content-encoding": "gzip" }, body: gzipSync(body) });
    assertReplay(await stage.client.send(zipped('{"b":2,"a":1}')), first);
    assertProblem(await stage.client.send(zipped(" ".repeat(stage.maxBytes + 1))), 413, "body-too-large");
  });

  /** Pipes `parts` from a source that then fails. */
  function failingPipe(parts: string[], onError) {
    async function* failing() {
      yield* parts;
      await new Promise(setImmediate);
      throw new Error("source failed");
    }
    return route((_request, response) =>
      Readable.from(failing())
        .on("error", () => onError(response))
        .pipe(response),
    );
  }

  test("a pipe that is simply ended when its source fails is not taken for whole", async () => {
    const cutShort = failingPipe(["half"], (response) => response.end());
    await rejection(stage.client.send(cutShort));
    assertProblem(await stage.client.send(cutShort), 410, "replay-unavailable");
    assert.is(stage.runs, 1);
  });

  for (const [name, parts, onError, expected] of [
    ["before it began", [], (response) => response.status(404).end(), ""],
    ["with a last chunk", ["half"], (response) => response.end(", sorry"), "half, sorry"],
    ["with more writes", ["half"], (response) => response.write(", sorry", () => response.end()), "half, sorry"],
  ] as const) {
    test(`a handler's own answer to a source that failed is replayed: ${name}`, async () => {
      const answered = failingPipe([...parts], onError);
      const first = await stage.client.send(answered);
      assert.is(first.text, expected);
      assertReplay(await stage.client.send(answered), first);
    });
  }

  test("files count although a multipart parser has already taken them", async () => {
    const upload = (boundary, file) => stage.client.send({ ...multipart(boundary, file), path: "/upload-first" });
    const first = await upload("one", "content");
    assertReplay(await upload("two", "content"), first);
    assertProblem(await upload("one", "another"), 422, "key-reused");
  });

  test("compression after the check is not stored", async () => {
    const first = await stage.client.send({ path: "/compressed", headers: { "accept-encoding": "br" } });
    const replay = await stage.client.send({ path: "/compressed" });
    assert.equal([first.headers["content-encoding"], replay.headers["content-encoding"]], ["br", undefined]);
    assertReplay(replay, first);
  });

  test("under app.use it sees the errors of the routes below", async () => {
    stage.behaviour = () => Promise.reject(new KeyConflictError(""));
    assertProblem(await stage.client.send({ path: "/mounted" }), 422, "key-reused");
    stage.behaviour = () => ({ json: currentOperation() });
    assertFresh(await stage.client.send({ path: "/mounted" }));
  });

  test("a second check on one request does nothing", async () => {
    const first = await stage.client.send({ path: "/twice" });
    assertFresh(first);
    assertReplay(await stage.client.send({ path: "/twice" }), first);
  });

  test("writeHead, write and end keep their meaning", async () => {
    const finished = deferred();
    const sent = route(async (_request, response) => {
      response.writeHead(202, "Fine", ["X-List", "a", "X-List", "b"]);
      assert.ok(response.headersSent);
      const reused = Buffer.from("1");
      await new Promise((resolve) => response.write(reused, resolve));
      response.write(reused.fill("2"));
      response.end("33", "hex", finished.resolve);
      response.status(500).json("too late");
    });
    const first = await stage.client.send(sent);
    assert.equal([first.status, first.text, first.headers["x-list"]], [202, "123", "a, b"]);
    await finished.promise;
    const replay = await stage.client.send(sent);
    assertReplay(replay, first);
    assert.is(replay.headers["x-list"], "a, b");
  });

  test("an error passed to next frees the key", async () => {
    const sent = route((_request, _response, next) => void setImmediate(next, new KeyConflictError("")));
    assertProblem(await stage.client.send(sent), 422, "key-reused");
    assertProblem(await stage.client.send(sent), 422, "key-reused");
    assert.is(stage.runs, 2);
  });

  test("a handler that answers 503 and goes on keeps the key until it ends", async () => {
    const ending = deferred();
    const sent = route(async (_request, response) => {
      response.status(503).end();
      await ending.promise;
    });
    assertFresh(await stage.client.send(sent), 503);
    assertProblem(await stage.client.send({ ...sent, body: "{}" }), 422, "key-reused");
    ending.resolve();
    assertFresh(await stage.client.send(sent), 503);
    assert.is(stage.runs, 2);
  });

  test("a success that is sent inside a transaction stands only if that commits", async () => {
    const sent = route((_request, response) =>
      stage.runtime.transaction("default", async () => {
        response.status(201).json({});
        await managedClient()
          .get()
          .query(`select 1 / ${stage.runs - 1}`);
      }),
    );
    const first = await stage.client.send(sent).catch(() => undefined);
    assert.ok(!first || first.status === 500);
    const second = await stage.client.send(sent);
    assertFresh(second);
    assertReplay(await stage.client.send(sent), second);
  });

  test("a transaction that waits for its own response to be sent is not kept waiting", async () => {
    const sent = route((_request, response) =>
      stage.runtime.transaction("default", () => once(response.status(201).json({}), "finish")),
    );
    assertFresh(await stage.client.send(sent));
  });

  test("a handler that stops without a sign once its client has gone does not run again", async () => {
    const sent = route(() => void outgoing.destroy(), { lease: BRIEF });
    const outgoing = stage.client.start(sent);
    await new Promise((resolve) => outgoing.on("close", resolve));
    assertProblem(await stage.client.send(sent), 410, "replay-unavailable");
    assert.is(stage.runs, 1);
  });

  test("a refusal of a body that was lost with its connection is not recorded", async () => {
    if (lt(installedVersion("express"), "4.18.0")) {
      return leaveOut("the refusal of a lost body", "the parser of this Express waits for that body for ever");
    }
    const sent = route(async (request, response) => {
      if (stage.runs === 1) await new Promise((resolve) => outgoing.destroy() && request.once("close", resolve));
      express.json()(request, response, () => response.status(request.body ? 201 : 400).end());
    });
    const outgoing = stage.client.start(sent);
    await new Promise((resolve) => outgoing.on("close", resolve));
    assertFresh(await stage.client.send(sent));
  });

  test("pipelined requests each get their own answer, in order", async () => {
    const request = (key, extra = "") =>
      `POST /work HTTP/1.1\r\nHost: a\r\nX-User: u\r\nIdempotency-Key: ${stage.client.key}${key}\r\n${extra}` +
      `Content-Type: text/plain\r\nContent-Length: 1\r\n\r\n${key}`;
    const socket = connect(stage.client.port, "127.0.0.1");
    socket.write(request("a") + request("b") + request("a", "Connection: close\r\n"));
    assert.equal((await text(socket)).match(/(?<="body":")\w/g), ["a", "b", "a"]);
    assert.is(stage.runs, 2);
  });
});
