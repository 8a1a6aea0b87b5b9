/** Starts a call of every annotation, and shuts down as the docs advise when SIGTERM comes. */
import { configure } from "onceward";
import { parent } from "../harness/worker.js";
import { callEach, patientOptions } from "./every-annotation.js";

async function serve() {
  const { settings, send, detach } = parent();
  const runtime = await configure(patientOptions(settings.urls));
  process.once("SIGTERM", async () => {
    const closed = runtime.close();
    await send("late", await callEach());
    await closed;
    detach();
  });
  const running = callEach("key");
  await send("running");
  await send("answers", await running);
}

void serve();
