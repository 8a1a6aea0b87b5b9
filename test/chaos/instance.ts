import { FaultProxy } from "../harness/proxy.js";
import { Worker } from "../harness/worker.js";
import type { Answer, Call } from "./operations.js";

const MAX_SILENCE_MS = 60_000;
const NO_ANSWER: Answer = { error: "NO_ANSWER" };

/** One copy of the application: a worker process, replaced when it ends, with its own routes to the databases. */
export class Instance {
  /** What its processes did that nobody asked them to. */
  readonly crashes: string[] = [];
  readonly #settings: object;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  readonly #watchdog = setTimeout(() => this.#killIfHung(), MAX_SILENCE_MS).unref();
  #worker!: Worker;
  #ready!: Promise<unknown>;
  #expectedEnd: number | string | undefined;
  #calls = 0;

  private constructor(
    readonly routes: readonly FaultProxy[],
    settings: object,
  ) {
    this.#settings = { ...settings, urls: routes.map(({ url }) => url) };
    this.#spawn();
  }

  static async start(urls: readonly string[], settings: object): Promise<Instance> {
    const instance = new Instance(await Promise.all(urls.map((url) => FaultProxy.start(url))), settings);
    await instance.#ready;
    return instance;
  }

  async call(call: Call): Promise<Answer> {
    await this.#ready;
    for (const route of this.routes) route.sent.length = 0;
    this.#watchdog.refresh();
    const id = this.#calls++;
    this.#worker.send("call", { id, call });
    return await new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  pause(): void {
    this.#worker.pause();
  }

  resume(): void {
    this.#worker.resume();
  }

  async restart(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    await this.stop(signal);
    this.#spawn();
    await this.#ready;
  }

  async stop(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    this.#expectedEnd = signal === "SIGTERM" ? 0 : signal;
    this.#watchdog.refresh();
    await this.#worker.kill(signal);
  }

  /** A call or a shutdown that never ends is then reported as a crash, and does not hold up the run. */
  #killIfHung(): void {
    if (this.#waiting.size === 0 && this.#expectedEnd === undefined) return;
    this.#worker.output += `It was silent for ${MAX_SILENCE_MS} ms.`;
    void this.#worker.kill();
  }

  #spawn(): void {
    const worker = new Worker(require.resolve("./serve.js"), this.#settings);
    this.#worker = worker;
    this.#expectedEnd = undefined;
    this.#ready = worker.next("ready");
    void worker.exited.then((end) => {
      if (end !== this.#expectedEnd || worker.output) this.crashes.push(`A worker ended with ${end}: ${worker.output}`);
      for (const id of this.#waiting.keys()) this.#deliver(id, NO_ANSWER);
      if (this.#expectedEnd === undefined) this.#spawn();
    });
    void this.#listen(worker);
  }

  async #listen(worker: Worker): Promise<void> {
    for (;;) {
      const message = await worker.next("answer").catch(() => undefined);
      if (!message) return;
      this.#deliver(message.id, message.answer);
    }
  }

  #deliver(id: number, answer: Answer): void {
    this.#waiting.get(id)?.(answer);
    this.#waiting.delete(id);
  }
}
