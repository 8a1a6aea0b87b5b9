import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { freePort } from "../../test/harness/cluster.js";
import { findProgram } from "../../test/harness/programs.js";

/** A throwaway Redis on loopback. It writes nothing to disk, which is its fastest setting. */
export async function startRedis(): Promise<{ port: number } & AsyncDisposable> {
  const executable = "redis-server";
  const folder = findProgram({ executable, conda: executable, debian: executable });
  const port = await freePort();
  const flags = ["--bind", "127.0.0.1", "--port", String(port), "--save", ""];
  const server = spawn(join(folder, executable), flags, { stdio: ["ignore", "pipe", "inherit"] });
  await new Promise<void>((resolve, reject) => {
    server.stdout.on("data", (log) => String(log).includes("Ready to accept connections") && resolve());
    server.once("exit", () => reject(new Error("Redis did not start.")));
  });
  return { port, [Symbol.asyncDispose]: async () => void (server.kill() && (await once(server, "exit"))) };
}
