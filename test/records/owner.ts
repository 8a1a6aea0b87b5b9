/** A child process that makes one call, and whose body ends when its parent says. */
import { configure, currentOperation } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";
import { Calls } from "./calls.js";

const { settings, send, next, detach } = parent();

async function main({ url, dataDir, method, key, lease = "PT2M", diesWhenAcquired, isAbandoned, maxResultBytes }) {
  const store = url ? postgres({ connectionString: url }) : (await import("onceward/embedded")).embedded({ dataDir });
  const listeners = [({ type }) => diesWhenAcquired && type === "acquired" && process.kill(process.pid, "SIGKILL")];
  await configure({ store, idempotency: { defaultLease: lease, defaultWait: "PT2M" }, listeners, maxResultBytes });
  await send("ready");
  const calls = new Calls(async () => {
    currentOperation().signal.addEventListener("abort", () => send("aborted"));
    await send("started");
    if (isAbandoned) detach();
    const { value, error } = await next("finish");
    if (error) throw error;
    return value;
  });
  await send("ended", await calls[method](key).catch((error) => error.code ?? error.message));
}

main(settings).catch((error) => send("refused", `${error.code}: ${error.message}`));
