import { once } from "node:events";
import express, { type RequestHandler } from "express";
import { idempotent } from "onceward/express";
import { type Framework, KEY_HEADER } from "./route.js";

export const start: Framework = async (route) => {
  const handler: RequestHandler = async (request, response) => void response.json(await route.handle(request.body));
  const server = express()
    .disable("etag")
    .use(express.json({ limit: "1mb" }))
    .post("/bare", handler)
    .post("/onceward", idempotent({ scope: "orders" }), handler)
    .post("/hand-written", async (request, response) => {
      const { headers, text } = await route.handleOnce(request.headers[KEY_HEADER], request.body);
      response.set(headers).send(text);
    })
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
};
