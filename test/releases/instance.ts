import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { compileWith } from "../harness/compile-with.js";
import { Worker } from "../harness/worker.js";
import type { Setup, Urls } from "../two-phase/transfers.js";
import type { Kind } from "./app/kinds.js";

/** The scripts of the app, as one build compiled them. */
export interface App {
  readonly main: string;
  readonly twoPhaseOwner: string;
}

export interface Call {
  readonly kind: Kind;
  readonly key: string;
  readonly tenant?: string;
  readonly item?: string;
}

export interface Answer {
  /** How often this call ran the body. */
  readonly runs: number;
  readonly value?: any;
  readonly error?: any;
}

export async function compileApp(build: string): Promise<App> {
  const out = await compileWith(build, ["test/releases/app", "test/two-phase/owner.ts"]);
  return { main: join(out, "test/releases/app/main.js"), twoPhaseOwner: join(out, "test/two-phase/owner.js") };
}

/** A running process of the app. */
export class Instance implements AsyncDisposable {
  private constructor(private readonly worker: Worker) {}

  /** Unless `setup` says otherwise, no lease or wait runs out, however busy the machine is. */
  static async start(app: App, urls: Urls, setup: Setup = {}): Promise<Instance> {
    const idempotency = { defaultLease: "PT10M", ...setup.idempotency };
    const worker = new Worker(app.main, { urls, ...setup, idempotency });
    await worker.next("started");
    return new Instance(worker);
  }

  call(call: Call): Promise<Answer> {
    return this.ask("call", call);
  }

  /** Resolves once the call is in its body, where it stays until `finish`. */
  async hold(call: Call): Promise<{ operationId: string; finish: () => Promise<Answer> }> {
    const id = this.#request("call", { ...call, isHeld: true });
    const running = this.worker.next(`running ${id}`);
    const ended = this.worker.next(id);
    const first = await Promise.race([running, ended]);
    if (typeof first !== "string") throw new Error(`${call.kind} ended without its body: ${JSON.stringify(first)}`);
    const finish = () => {
      this.worker.send(`finish ${id}`);
      return ended;
    };
    return { operationId: first, finish };
  }

  /** Runs one of the commands in app/main.ts. */
  ask(command: string, details: object): Promise<any> {
    return this.worker.next(this.#request(command, details));
  }

  /** Kills the process. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.worker.kill();
  }

  #request(command: string, details: object): string {
    const id = randomUUID();
    this.worker.send("request", { ...details, command, id });
    return id;
  }
}
