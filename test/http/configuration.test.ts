import { AsyncLocalStorage } from "node:async_hooks";
import { Hono } from "hono";
import { ConfigurationError, configure } from "onceward";
import { idempotent } from "onceward/hono";
import { memory } from "onceward/memory";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { rejection } from "../harness/expect.js";
import { Project, tsconfig } from "../harness/project.js";

test("a route that loads into a runtime with no `http.caller` fails at once", async () => {
  const runtime = await configure({ store: memory() });
  assert.throws(() => idempotent({ scope: "late" }), /^"late" is an idempotent HTTP route, but `http.caller` is not/);
  await runtime.close();
});

test("a route that loaded first is refused until `configure`, which fails without `http.caller`", async () => {
  const app = new Hono().post("/", idempotent({ scope: "early" }), (c) => c.text("ran"));
  const post = () => app.request("/", { method: "POST", headers: { "idempotency-key": "k" } });
  assert.is((await post()).status, 503);
  const error = await rejection(configure({ store: memory() }), ConfigurationError);
  assert.match(error.message, /^"early" is an idempotent HTTP route.* Add http: \{ caller/);
  const runtime = await configure({ store: memory(), http: { caller: "shared" } });
  assert.is(await (await post()).text(), "ran");
  await runtime.close();
});

test("the top-level `tenant` is read at each call in a handler, not fixed by the request", async () => {
  const tenants = new AsyncLocalStorage<string>();
  const runtime = await configure({ store: memory(), tenant: () => tenants.getStore(), http: { caller: "shared" } });
  const bill = (tenant) => tenants.run(tenant, () => runtime.execute({ scope: "bill", key: "january" }, () => tenant));
  const app = new Hono().post("/", idempotent({ scope: "bills" }), async (c) =>
    c.json([(await bill("x")).value, (await bill("y")).value]),
  );
  const response = await tenants.run("operator", () =>
    app.request("/", { method: "POST", headers: { "idempotency-key": "k" } }),
  );
  assert.equal(await response.json(), ["x", "y"]);
  await runtime.close();
});

test("all faults in `http` are reported at once", async () => {
  const http = { caller: "everyone", tenant: "a", header: "a b", required: 0, maxBodyBytes: "4mb", sanitise() {} };
  const { faults } = await rejection(configure({ store: memory(), http: http as never }), ConfigurationError);
  const named = faults.map((fault) => /^`http\.(\w+)`/.exec(fault)?.[1]);
  assert.equal(named.sort(), Object.keys(http).sort());
});

test("a route's own options are checked as it is made", () => {
  assert.throws(() => idempotent(undefined as never), /`idempotent.scope` is required/);
  assert.throws(() => idempotent({ scope: "a", ttl: "24h" }), /Did you mean "PT24H"/);
  assert.throws(() => idempotent({ scope: "a", key: "#id" } as never), /`idempotent.key` is not an option/);
});

test("the package loads no framework, and of HTTP only its options and codec", async () => {
  const list = 'require("onceward"); console.log(Object.keys(require.cache).join("\\n"))';
  const { output } = await new Project().node("-e", list);
  const loaded = output.match(/(?<=adapters.http.)\S+|express|fastify|hono|nestjs|rxjs|structured-headers/g);
  assert.equal(loaded?.sort(), ["index.js", "options.js", "stored-response.js"]);
});

test("the adapters fit typed routes in ESM and in CommonJS", async () => {
  const source = `
    import express from "express";
    import fastify from "fastify";
    import { Hono } from "hono";
    import { idempotent as forExpress } from "onceward/express";
    import { idempotent as forFastify } from "onceward/fastify";
    import { idempotent as forHono } from "onceward/hono";

    express().use(forExpress({ scope: "a" })).post("/:id", forExpress({ scope: "a" }), (request, response) => {
      response.json(request.params.id satisfies string);
    });
    fastify({ http2: true })
      .addHook("preHandler", forFastify({ scope: "a" }))
      .post<{ Body: { id: number } }>("/", { preHandler: [forFastify({ scope: "a" })] }, (request) => request.body.id)
      .put("/", { preHandler: forFastify({ scope: "a" }) }, (request, reply) => reply.send(request.id));
    new Hono<{ Variables: { user: number } }>()
      .use(forHono({ scope: "a" }))
      .post("/:id", forHono({ scope: "a" }), (c) => c.json([c.req.param("id") satisfies string, c.get("user") + 1]));
  `;
  const files = { "tsconfig.json": tsconfig({ noEmit: true }), "src/a.mts": source, "src/a.cts": source };
  assert.equal(await new Project(files).tsc(), { status: 0, output: "" });
});

test.run();
