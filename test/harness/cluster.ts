import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { query } from "./database.js";
import { environmentFor, postgresPrograms } from "./programs.js";

const START_TIMEOUT_MS = 60_000;
const DEFAULT_SETTINGS = { max_connections: "300", max_prepared_transactions: "200" };

interface ClusterOptions {
  readonly settings?: Record<string, string>;
  /** The folder of the server programs. Default: the machine's own. */
  readonly programs?: string;
}

/** A throwaway PostgreSQL cluster on loopback. It flushes every commit unless its settings say otherwise. */
export class Cluster {
  readonly #folder = scratchFolder("onceward-pg-");
  readonly #programs: string;
  readonly #settings: Record<string, string>;
  readonly #abandon = () => this.#server?.kill("SIGQUIT");
  #server: ChildProcess | undefined;
  port = 0;

  private constructor(options: ClusterOptions) {
    this.#programs = options.programs ?? postgresPrograms();
    this.#settings = { ...DEFAULT_SETTINGS, ...options.settings };
    process.on("exit", this.#abandon);
  }

  static async start(options: ClusterOptions = {}): Promise<Cluster> {
    const cluster = new Cluster(options);
    const flags = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
    await cluster.#run("initdb", flags);
    cluster.port = await freePort();
    await cluster.resume();
    return cluster;
  }

  static async startStandby(primaryUrl: string, options: ClusterOptions = {}): Promise<Cluster> {
    const cluster = new Cluster(options);
    cluster.port = await freePort();
    await cluster.follow(primaryUrl);
    return cluster;
  }

  get url(): string {
    return `postgres://postgres@127.0.0.1:${this.port}/postgres`;
  }

  /** Starts the server again, on the same port, after `stop` or `crash`. */
  async resume(): Promise<void> {
    const settings = { ...this.#settings, port: this.port, listen_addresses: "127.0.0.1", unix_socket_directories: "" };
    const flags = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const logFile = join(this.#folder, "log");
    const log = openSync(logFile, "a");
    this.#server = spawn(join(this.#programs, "postgres"), ["-D", "data", ...flags], {
      ...this.#surroundings,
      stdio: ["ignore", log, log],
    });
    for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(25)) {
      if (await query(this.url, "select 1").catch(() => undefined)) return;
      if (this.#server.exitCode !== null || Date.now() > deadline) {
        throw new Error(`PostgreSQL did not start:\n${readFileSync(logFile, "utf8")}`);
      }
    }
  }

  /** Gives up its own data, and starts on the same port as a streaming standby of that server. */
  async follow(primaryUrl: string): Promise<void> {
    await this.crash();
    rmSync(join(this.#folder, "data"), { recursive: true, force: true });
    const flags = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"];
    await this.#run("pg_basebackup", ["-D", "data", "-d", primaryUrl, ...flags]);
    await this.resume();
  }

  stop(): Promise<void> {
    return this.#end("SIGINT");
  }

  /** Ends the server with no checkpoint, so that its next start recovers from the WAL. */
  crash(): Promise<void> {
    return this.#end("SIGQUIT");
  }

  async remove(): Promise<void> {
    await this.crash();
    process.off("exit", this.#abandon);
    rmSync(this.#folder, { recursive: true, force: true });
  }

  get #surroundings() {
    return { cwd: this.#folder, env: environmentFor(this.#programs), ...serverUser() };
  }

  async #run(program: string, flags: string[]): Promise<void> {
    await promisify(execFile)(join(this.#programs, program), flags, this.#surroundings);
  }

  async #end(signal: NodeJS.Signals): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    if (server?.kill(signal)) await once(server, "exit");
  }
}

/** PostgreSQL and PgBouncer refuse to run as root. */
export function serverUser(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  return { uid, gid };
}

/** A new temporary folder that `serverUser` can write to. */
export function scratchFolder(prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  const { uid, gid } = serverUser();
  if (uid !== undefined && gid !== undefined) chownSync(folder, uid, gid);
  return folder;
}

/** A free port below the ephemeral range, where no outgoing connection can take it while its server is down. */
export async function freePort(): Promise<number> {
  for (;;) {
    const probe = createServer().listen(10_000 + Math.floor(Math.random() * 20_000), "127.0.0.1");
    if (!(await once(probe, "listening").catch(() => undefined))) continue;
    const { port } = probe.address() as AddressInfo;
    await once(probe.close(), "close");
    return port;
  }
}
