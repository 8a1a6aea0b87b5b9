/** A process that only recovers: in the background, and once on request. */
import { parent } from "../harness/worker.js";
import { start } from "./transfers.js";

const { settings, send, next } = parent();

void start(settings.urls, { isEager: true }).then(async (runtime) => {
  await send("started");
  await send("recovered", await runtime.resourceTransactions().recover(await next("recover")));
});
