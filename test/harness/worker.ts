import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";

type Data = any;

/** Named messages, kept until someone asks for them, so that no wait can start too late. */
class Mailbox {
  readonly #unread: { name: string; data: Data }[] = [];
  readonly #readers: { name: string; resolve: (data: Data) => void }[] = [];

  deliver({ name, data }: { name: string; data: Data }): void {
    const index = this.#readers.findIndex((reader) => reader.name === name);
    if (index < 0) this.#unread.push({ name, data });
    else this.#readers.splice(index, 1)[0].resolve(data);
  }

  next(name: string): Promise<Data> {
    const index = this.#unread.findIndex((message) => message.name === name);
    if (index >= 0) return Promise.resolve(this.#unread.splice(index, 1)[0].data);
    return new Promise((resolve) => this.#readers.push({ name, resolve }));
  }
}

const living = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of living) child.kill("SIGKILL");
});

/** A child process running a compiled script, which talks back through `parent()`. It dies with this process. */
export class Worker {
  readonly #mailbox = new Mailbox();
  readonly #child: ChildProcess;
  /** Its exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  /** Standard output and standard error, as they came. */
  output = "";

  /** `new Worker(require.resolve("./owner.js"), { url })`; the child reads `settings` from `parent()`. */
  constructor(file: string, settings: object = {}, nodeFlags: string[] = []) {
    const execArgv = [...process.execArgv, ...nodeFlags];
    const child = fork(file, [JSON.stringify(settings)], { execArgv, silent: true, serialization: "advanced" });
    this.#child = child;
    living.add(child);
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (this.output += chunk));
    child.on("message", (message: Data) => this.#mailbox.deliver(message));
    this.exited = once(child, "close").then(([status, signal]) => {
      living.delete(child);
      return status ?? signal;
    });
  }

  send(name: string, data?: Data): void {
    this.#child.send({ name, data }, () => {});
  }

  /** The data of the next message of that name. Rejects, with the child's output, if it ends first. */
  next(name: string): Promise<Data> {
    const ended = this.exited.then((status) => {
      throw new Error(`The worker ended (${status}) before it sent "${name}":\n${this.output}`);
    });
    return Promise.race([this.#mailbox.next(name), ended]);
  }

  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#child.kill(signal);
    await this.exited;
  }

  pause(): void {
    this.#child.kill("SIGSTOP");
  }

  resume(): void {
    this.#child.kill("SIGCONT");
  }
}

/** The child's end of a `Worker`. Call it once. The child stays alive until it is killed, exits or calls `detach`. */
export function parent() {
  const mailbox = new Mailbox();
  const orphaned = () => process.exit(1);
  process.on("message", (message: Data) => mailbox.deliver(message)).on("disconnect", orphaned);
  return {
    settings: JSON.parse(process.argv[2]) as Data,
    /** Resolves once the message has left, so that the child may then exit or block. */
    send: (name: string, data?: Data) => new Promise((sent) => process.send?.({ name, data }, sent)),
    next: (name: string) => mailbox.next(name),
    /** Lets the child end by itself once it has nothing left to do. */
    detach: () => process.channel?.unref(),
  };
}
