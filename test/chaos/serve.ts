/** A worker process: it answers calls until it is killed, or closes on SIGTERM. */
import { setTimeout as sleep } from "node:timers/promises";
import { configure, type OncewardOptions, type Runtime, StoreUnavailableError } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";
import { Application } from "./application.js";
import { Journal } from "./journal.js";
import { SABOTAGES } from "./sabotage.js";

async function start(options: OncewardOptions): Promise<Runtime> {
  for (; ; await sleep(100)) {
    try {
      return await configure(options);
    } catch (error) {
      if (!(error instanceof StoreUnavailableError)) throw error;
    }
  }
}

async function serve(): Promise<void> {
  const { settings, send, next, detach } = parent();
  // The faults cause thousands of these. Any other warning is still printed.
  process.removeAllListeners("warning").on("warning", (warning) => {
    if (warning.name !== "OncewardWarning") console.error(warning);
  });

  const application = new Application(new Journal(settings.journal));
  const [home, away] = settings.urls.map((connectionString: string) => postgres({ connectionString }));
  for (const name of settings.sabotages) SABOTAGES[name](home);
  const runtime = await start(application.options(home, away));
  process.once("SIGTERM", () => runtime.close().then(detach));
  await send("ready");

  for (;;) {
    const { id, call } = await next("call");
    void application.answer(call).then((answer) => send("answer", { id, answer }));
  }
}

void serve();
