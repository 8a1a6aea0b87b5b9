/** An Express app whose requests wait, before any check, until the test lets them go. */
import { getRequestListener } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { configure } from "onceward";
import { idempotent } from "onceward/express";
import { idempotent as honoIdempotent } from "onceward/hono";
import { memory } from "onceward/memory";
import { listen } from "../harness/listen.js";
import { memoryInUse } from "../harness/memory.js";
import { parent } from "../harness/worker.js";

const test = parent();
const options = { store: memory(), http: { caller: "shared" } } as const;
/** Every request is kept, as a logger might keep it, so that only letting go of its bytes frees them. */
const requests: unknown[] = [];
const waiting: (() => void)[] = [];
let runs = 0;

const json = express.json({ limit: "10mb" });
const check = idempotent({ scope: "waiting" });
const charge = (_request, response) => void response.status(201).json({ run: ++runs });

function wait(request, _response, next) {
  if (!request.headers["x-wait"]) return next();
  waiting.push(next);
  void test.send("waiting");
}

/** Tells the test when `x-report` bytes of the body have come in, without reading any. */
function report(request, _response, next) {
  requests.push(request);
  let missing = Number(request.headers["x-report"]);
  const { push } = request;
  request.push = (chunk) => {
    missing -= chunk?.length ?? Number.NaN;
    if (missing === 0) void test.send("received");
    return push.call(request, chunk);
  };
  next();
}

function relabel(request, _response, next) {
  request.headers["content-type"] = "application/vnd.shop+json";
  next();
}

const mounted = new Hono().post("/mounted", honoIdempotent({ scope: "mounted" }), (c) => c.json({ run: ++runs }, 201));

const app = express().use(report);
app.post("/unanswered", (request) => void request.resume());
app.post("/unprotected", json, charge);
app.post("/parsed", json, wait, check, charge);
app.post("/unparsed", wait, check, json, charge);
app.post("/relabelled", json, wait, relabel, check, charge);
app.post("/slow-handler", json, check, wait, charge);
app.post("/mounted", check, json, getRequestListener(mounted.fetch));

async function main() {
  let runtime = await configure(options);
  const commands = {
    measure: memoryInUse,
    async proceed() {
      for (const next of waiting.splice(0)) next();
    },
    async restart() {
      await runtime.close();
      runtime = await configure(options);
    },
  };
  await test.send("listening", (await listen(app)).port);
  for (;;) await test.send("done", await commands[await test.next("command")]());
}

void main();
