import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express from "express";
import { idempotent } from "onceward/express";
import type { Work } from "./methods.js";

export const HTTP_OPTIONS = { caller: () => "user é" };

/** Serves one idempotent route on loopback, and gives a function that posts to it. */
export async function serveRoute() {
  const works = new Map<string | undefined, Work>();
  const server = express()
    .use(express.json())
    .post("/orders", idempotent({ scope: "orders.create" }), async (request, response) => {
      const run = await works.get(request.get("x-work"))!();
      response.status(201).location(`/orders/${run}`).json({ run, ordered: request.body });
    })
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  // An idle connection that the server closes just as it is used again would fail a request.
  server.keepAliveTimeout = 0;
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/orders?source=web`;

  return async (key: string, work: Work, item: string) => {
    const workId = randomUUID();
    works.set(workId, work);
    const response = await fetch(url, {
      method: "POST",
      headers: { "idempotency-key": key, "content-type": "application/json", "x-work": workId },
      body: JSON.stringify({ item, count: 1.5, note: "é😀" }),
    });
    const { status, headers } = response;
    const body = await response.text();
    if (!response.ok) throw Object.assign(new Error(body), { code: JSON.parse(body).type });
    return { status, type: headers.get("content-type"), location: headers.get("location"), body };
  };
}
