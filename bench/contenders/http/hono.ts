import { once } from "node:events";
import type { Server } from "node:http";
import { serve } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { idempotent } from "onceward/hono";
import { type Framework, KEY_HEADER } from "./route.js";

export const start: Framework = async (route) => {
  const handler = async (c: Context): Promise<Response> => c.json(await route.handle(await c.req.json()));
  const app = new Hono()
    .post("/bare", handler)
    .post("/onceward", idempotent({ scope: "orders" }), handler)
    .post("/hand-written", async (c) => {
      const { headers, text } = await route.handleOnce(c.req.header(KEY_HEADER), await c.req.json());
      return c.body(text, 200, headers);
    });
  const server = serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1" }) as Server;
  await once(server, "listening");
  return server;
};
