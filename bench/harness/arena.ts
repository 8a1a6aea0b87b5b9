import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Cluster } from "../../test/harness/cluster.js";
import { freshDatabase, query } from "../../test/harness/database.js";
import type { Setup } from "./contender.js";
import type { Load } from "./loads.js";
import { Samples } from "./samples.js";

export interface Entry {
  /** `<file in contenders/>#<export>`. */
  readonly contender: string;
  readonly setup?: Partial<Setup>;
  readonly processes?: number;
  /** The compiled worker.ts to run, which loads the contenders beside it. Default: this build's. */
  readonly script?: string;
  /** It has no replays, so it gets first calls while the others get those. */
  readonly isUnprotected?: boolean;
}

/** Contenders that take turns on one server. One that is not being measured is paused, with its background work. */
export class Arena<Name extends string> implements AsyncDisposable {
  readonly #cluster: Cluster;
  readonly #rounds: number;
  readonly #workers = new Map<Name, ChildProcess[]>();
  readonly #unprotected = new Set<Name>();
  readonly #databases: string[] = [];

  private constructor(cluster: Cluster, rounds: number) {
    this.#cluster = cluster;
    this.#rounds = rounds;
  }

  static async open<Name extends string>(
    { cluster, rounds }: { cluster: Cluster; rounds: number },
    entries: Record<Name, Entry>,
    shared: Partial<Setup> = {},
  ): Promise<Arena<Name>> {
    const arena = new Arena<Name>(cluster, rounds);
    try {
      for (const name in entries) await arena.#start(name, entries[name], shared);
      return arena;
    } catch (error) {
      await arena[Symbol.asyncDispose]();
      throw error;
    }
  }

  /** Measures each contender once in each round, after one round that is thrown away. The order rotates. */
  async race(load: Load, names: Name[] = [...this.#workers.keys()]): Promise<Record<Name, Samples>> {
    const figures = names.map((): number[] => []);
    for (let round = 0; round <= this.#rounds; round++) {
      for (const turn of names.keys()) {
        const index = (turn + round) % names.length;
        const figure = await this.#measure(names[index], load);
        if (round > 0) figures[index].push(figure);
      }
    }
    return Object.fromEntries(names.map((name, index) => [name, new Samples(figures[index])])) as Record<Name, Samples>;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const workers = [...this.#workers.values()].flat();
    await Promise.all(workers.map((worker) => worker.kill("SIGKILL") && once(worker, "exit")));
    for (const url of this.#databases) {
      await query(this.#cluster.url, `drop database ${new URL(url).pathname.slice(1)} with (force)`);
    }
  }

  async #start(
    name: Name,
    { contender, setup, processes = 1, script = require.resolve("./worker.js"), isUnprotected }: Entry,
    shared: Partial<Setup>,
  ): Promise<void> {
    const url = setup?.url ?? (await freshDatabase(this.#cluster.url));
    this.#databases.push(url);
    if (isUnprotected) this.#unprotected.add(name);
    const workers: ChildProcess[] = [];
    this.#workers.set(name, workers);
    while (workers.length < processes) {
      const worker = fork(script, [contender, JSON.stringify({ url, bytes: 200, ...shared, ...setup })], {
        execArgv: ["--no-deprecation"],
      });
      workers.push(worker);
      await reply(worker);
    }
    for (const worker of workers) worker.kill("SIGSTOP");
  }

  async #measure(name: Name, load: Load): Promise<number> {
    const workers = this.#workers.get(name) ?? [];
    for (const worker of workers)
      worker.kill("SIGCONT") && worker.send(this.#unprotected.has(name) ? { ...load, kind: "first" } : load);
    const figures = (await Promise.all(workers.map(reply))) as number[];
    for (const worker of workers) worker.kill("SIGSTOP");
    return figures.reduce((sum, figure) => sum + figure);
  }
}

function reply(worker: ChildProcess): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const fail = (): void => reject(new Error(`${worker.spawnargs.at(-2)} ended.`));
    worker.once("exit", fail).once("message", (message) => {
      worker.off("exit", fail);
      resolve(message);
    });
  });
}
