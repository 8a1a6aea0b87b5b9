import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Cluster, freePort, scratchFolder, serverUser } from "./cluster.js";
import { query } from "./database.js";
import { eventually } from "./expect.js";
import { environmentFor, findProgram } from "./programs.js";

/** Starts PgBouncer in transaction mode, on loopback, in front of every database of `cluster`. */
export async function startPgBouncer(cluster: Cluster): Promise<{ url: string; stop(): Promise<void> }> {
  const programs = findProgram({ executable: "pgbouncer", conda: "pgbouncer", debian: "pgbouncer" });
  const folder = scratchFolder("onceward-pgbouncer-");
  const port = await freePort();
  writeFileSync(join(folder, "users"), '"postgres" ""\n', { mode: 0o644 });
  // Round robin gives a client another server connection as often as it can, so that session state shows at once.
  const settings = `[databases]
* = host=127.0.0.1 port=${cluster.port} auth_user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
server_round_robin = 1
default_pool_size = 40
max_client_conn = 900
server_idle_timeout = 5
`;
  writeFileSync(join(folder, "settings.ini"), settings, { mode: 0o644 });
  const log = openSync(join(folder, "log"), "a");
  const server = spawn(join(programs, "pgbouncer"), ["settings.ini"], {
    cwd: folder,
    env: environmentFor(programs),
    stdio: ["ignore", log, log],
    ...serverUser(),
  });
  const exited = once(server, "exit");
  process.on("exit", () => server.kill("SIGKILL"));

  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  await eventually(async () => server.exitCode !== null || (await query(url, "select")));
  if (server.exitCode !== null) throw new Error(`PgBouncer did not start:\n${readFileSync(join(folder, "log"))}`);
  return {
    url,
    async stop() {
      server.kill("SIGKILL");
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
