import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readdir, realpath, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConfigurationError } from "../../../runtime/errors.js";
import { digest } from "../../../runtime/support/digest.js";
import { backoff, sleep } from "../../../runtime/support/time.js";

/** Two processes that start together can each see the other and step back, so each tries again. */
const ATTEMPTS = 6;

type Unlock = () => Promise<void>;

/**
 * PGlite does not lock its folder. This lock is a listening socket, so it ends the moment that its process dies, and
 * never while that process is only paused. A lock file that goes stale after a time promises neither.
 */
export async function lockFolder(folder: string): Promise<Unlock> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const unlock = await (process.platform === "win32" ? takePipe(folder) : takeSocket(folder));
    if (unlock) return unlock;
    await sleep(backoff(attempt));
  }
  throw new ConfigurationError([
    `The embedded database in ${folder} is already open. It serves one process: use postgres() for more.`,
  ]);
}

/** Listens in the folder first and looks for others second, so of two rivals at least one sees the other. */
async function takeSocket(folder: string): Promise<Unlock | undefined> {
  // A socket's path can be only about 100 bytes long.
  const scratch = await mkdtemp(join(tmpdir(), "once"));
  const shortcut = join(scratch, "d");
  try {
    await symlink(folder, shortcut);
    const name = `${randomBytes(6).toString("hex")}.lock`;
    const stop = await listen(join(shortcut, name));
    const unlock = (): Promise<void> => stop().then(() => rm(join(folder, name), { force: true }));
    for (const other of await readdir(folder)) {
      if (other === name || !/^[\da-f]{12}\.lock$/.test(other)) continue;
      if (await isListening(join(shortcut, other))) return await unlock().then(() => undefined);
      await rm(join(folder, other), { force: true });
    }
    return unlock;
  } finally {
    await rm(scratch, { recursive: true });
  }
}

async function takePipe(folder: string): Promise<Unlock | undefined> {
  return await listen(`\\\\.\\pipe\\onceward-${digest(await realpath(folder))}`).catch((error) => {
    if (error.code !== "EADDRINUSE") throw error;
    return undefined;
  });
}

async function listen(path: string): Promise<Unlock> {
  // Without `exclusive`, a cluster's primary would listen on behalf of its worker, and outlive it.
  const server = createServer((socket) => socket.destroy())
    .listen({ path, exclusive: true })
    .unref();
  await once(server, "listening");
  return async () => void (await once(server.close(), "close"));
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  const failure = await once(socket, "connect").catch((error: NodeJS.ErrnoException) => error.code);
  socket.destroy();
  return failure !== "ECONNREFUSED" && failure !== "ENOENT";
}
