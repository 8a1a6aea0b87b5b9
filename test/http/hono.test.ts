import { once } from "node:events";
import { createReadStream } from "node:fs";
import type { Server } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { compress } from "hono/compress";
import { cors } from "hono/cors";
import { HTTPException } from "hono/http-exception";
import { HonoRequest } from "hono/request";
import { timeout } from "hono/timeout";
import { idempotent } from "onceward/hono";
import * as assert from "uvu/assert";
import { leaveOut } from "../harness/versions.js";
import { BRIEF, PARSER_LIMIT, type StartApp } from "./suite/app.js";
import { runBehaviourSuite } from "./suite/behaviour.js";
import { assertFresh, assertProblem, assertReplay, multipart } from "./suite/client.js";

const app = new Hono<{ Variables: { user: string } }>();

function parse({ req }) {
  const type = req.header("content-type") ?? "";
  if (/json/i.test(type)) return req.json();
  return type.includes("form") ? req.parseBody() : req.text();
}

/** Each way in which a handler can read a form, giving its text. */
const READERS: Record<string, (c) => Promise<string>> = {
  text: ({ req }) => req.text(),
  arrayBuffer: async ({ req }) => String(Buffer.from(await req.arrayBuffer())),
  blob: async ({ req }) => (await req.blob()).text(),
  formData: async ({ req }) => String(new URLSearchParams(await req.formData())),
  parseBody: async ({ req }) => String(new URLSearchParams(await req.parseBody())),
  "raw.text": ({ req }) => req.raw.text(),
  "raw.body": ({ req }) => text(req.raw.body),
  "raw.clone": ({ req }) => req.raw.clone().text(),
  Request: ({ req }) => new Request(req.raw).text(),
  incoming: ({ env }) => text(env.incoming),
  Response: ({ env }) => new Response(env.incoming).text(),
};

/** Older releases of Hono keep only the fields that `parseBody` has made of a form. */
async function keepsFormBytes() {
  const request = new HonoRequest(
    new Request("http://localhost", { method: "POST", body: new URLSearchParams("a=b") }),
  );
  await request.parseBody();
  return "arrayBuffer" in request.bodyCache;
}

const start: StartApp = async (script) => {
  const handler =
    (read = parse) =>
    async (c) => {
      const { status = 201, headers = {}, json, bytes, stream, file } = await script.handle(await read(c));
      if (json) return c.json(json, status, headers);
      const source = stream ?? (file && createReadStream(file));
      return c.body(source ? Readable.toWeb(source) : (bytes ?? null), status, headers);
    };
  // As Hono's own, but on the test's signal.
  const signalled = async function timeout(_c, next) {
    await Promise.race([next(), script.timeOut().then(() => Promise.reject(new HTTPException(503)))]);
  };
  const parseFirst = async (c, next) => {
    await parse(c);
    await next();
  };
  const base64 = async (c) => Buffer.from(await c.req.raw.arrayBuffer()).toString("base64");
  const uploaded = async (c) => (await c.req.parseBody()).file.text();

  app.onError((error, c) => (error instanceof HTTPException ? error.getResponse() : c.text("failed", 500)));
  app.use(cors({ origin: (origin) => origin }), compress(), async (c, next) => {
    c.header("x-served", c.req.header("x-trace"));
    const user = c.req.header("x-user");
    if (!user) return c.body(null, 401);
    c.set("user", user);
    await next();
  });
  app.on(["POST", "PUT"], "/work/:id?", idempotent({ scope: "work" }), handler());
  app.post("/bytes", idempotent({ scope: "bytes" }), handler(base64));
  for (const [name, read] of Object.entries(READERS)) {
    app.post(`/read/${name}`, idempotent({ scope: "read" }), handler(read));
  }
  const touchBody = (c, next) => c.req.raw.body && next();
  app.post("/read/touched", touchBody, idempotent({ scope: "read" }), handler(READERS.text));
  app.post("/upload", idempotent({ scope: "upload" }), handler(uploaded));
  app.post("/impatient", idempotent({ scope: "impatient", waitTimeout: "PT0S" }), handler());
  app.post("/brief", idempotent({ scope: "brief", lease: BRIEF }), handler());
  app.post("/timed-outside", signalled, idempotent({ scope: "outside" }), handler());
  app.post("/timed-inside", idempotent({ scope: "inside" }), signalled, handler());
  app.post("/limited", idempotent({ scope: "limited" }), timeout(1), handler());
  app.post("/parsed", parseFirst, idempotent({ scope: "parsed" }), handler());
  app.post("/bounded", bodyLimit({ maxSize: PARSER_LIMIT }), idempotent({ scope: "bounded" }), handler());
  app.post("/silent", idempotent({ scope: "silent" }), (c) => script.handle(c.req.path).then(() => undefined) as never);
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 }) as Server;
  await once(server, "listening");
  return { server, close: () => once(server.close(), "close") };
};

runBehaviourSuite("Hono", start, (test, stage) => {
  /** With no Node request behind it. */
  async function direct({ path = "/work", type = "application/json", body }: any) {
    const headers = { "idempotency-key": stage.client.key, "x-user": "user-1", "content-type": type };
    const response = await app.request(path, { method: "POST", headers, body });
    const bytes = Buffer.from(await response.arrayBuffer());
    return { status: response.status, headers: Object.fromEntries(response.headers), body: bytes, text: `${bytes}` };
  }

  for (const path of ["/work", "/parsed", "/bounded"]) {
    test(`a body is the same on a socket and in app.request: ${path}`, async () => {
      const large = "a".repeat(100_000);
      const first = await direct({ path, body: `{"a":"${large}","b":9007199254740993}` });
      assert.is(JSON.parse(first.text).body.a, large);
      const body = Buffer.from(`{"b":9007199254740993,"a":"${large}"}`);
      assertReplay(await stage.client.send({ path, body }), first);
      assertReplay(await stage.client.send({ path, body: [body] }), first);
      assertProblem(await direct({ path, body: `{"a":"${large}","b":9007199254740992}` }), 422, "key-reused");
      assertProblem(await direct({ path, body: `["${large.repeat(3)}"]` }), 413, "body-too-large");
    });
  }

  for (const name of [...Object.keys(READERS), "touched"]) {
    test(`a handler reads the whole body after the check: ${name}`, async () => {
      const large = `a=${"b".repeat(100_000)}`;
      for (const body of ["", "a=b", large, [Buffer.from(large), Buffer.from("&c=d")]]) {
        const sent = { path: `/read/${name}`, type: "application/x-www-form-urlencoded", body };
        const response = await stage.newClient().send(sent);
        assertFresh(response);
        assert.ok(JSON.parse(response.text).body === [body].flat().join(""), "The handler read another body.");
      }
    });
  }

  const upload = (boundary, file) => ({ ...multipart(boundary, file), path: "/parsed" });

  test("a multipart body that was parsed first still counts, or is refused if Hono has not kept it", async () => {
    if (!(await keepsFormBytes())) {
      leaveOut("comparing a form that was parsed first in app.request", "this Hono keeps only its fields");
      return assertProblem(await direct(upload("one", "content")), 500, "body-unseen");
    }
    const first = await direct(upload("one", "content"));
    assertFresh(first);
    assertReplay(await stage.client.send(upload("two", "content")), first);
    assertProblem(await direct(upload("one", "another")), 422, "key-reused");
  });

  test("Hono's own timeout, after the check, does not free the key", async () => {
    const gate = stage.gate();
    const first = await stage.client.send({ path: "/limited" });
    assertFresh(first, 504);
    const { status, headers } = await stage.client.send({ path: "/limited" });
    assert.equal([status, headers["idempotent-replayed"]], [504, "true"]);
    gate.open();
  });

  test("a handler that gives no response is not recorded as an empty 200", async () => {
    for (const _ of [1, 2]) await stage.client.send({ path: "/silent" });
    assert.is(stage.runs, 2);
  });
});
