/** A process that makes one transfer, and waits for "go" before its body returns. A place is a URL or a folder. */
import { isAbsolute } from "node:path";
import { withTenant } from "onceward";
import { parent } from "../harness/worker.js";
import { call, start, writingBoth } from "./transfers.js";

const { settings, send, next } = parent();

async function main({ places, timeout, kind, key, tenant }) {
  const folders = new Set(Object.values<string>(places).filter(isAbsolute));
  for (const dataDir of folders) {
    const database = require("onceward/embedded").embedded({ dataDir });
    for (const role of Object.keys(places)) if (places[role] === dataDir) places[role] = database;
  }
  await start(places, { policy: { timeout: `PT${timeout}S` } });
  const transfer = () =>
    call(kind, key, async (current) => {
      await send("written", await writingBoth(key)(current));
      await next("go");
      return current.transactionId();
    });
  await send("started");
  await (tenant ? withTenant(tenant, transfer) : transfer()).then(
    () => send("ended", { isResolved: true }),
    ({ code, message }) => send("ended", { code, message }),
  );
}

void main(settings);
