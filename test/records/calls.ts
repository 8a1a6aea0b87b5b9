import { randomUUID } from "node:crypto";
import { Deduplicated, IdempotencyKey, Idempotent, type OncewardEvent } from "onceward";
import { gate } from "../harness/expect.js";

/** Annotated methods on the configured defaults, which count their runs and do whatever the test says. */
export class Calls {
  readonly key = randomUUID();
  runs = 0;

  constructor(public body: () => any = () => "result") {}

  @Idempotent({ key: "#key", codec: "structured", scope: "Calls.idempotent" })
  async idempotent(key: string): Promise<any> {
    return this.run(key);
  }

  @Deduplicated({ scope: "Calls.deduplicated" })
  async deduplicated(@IdempotencyKey key: string, ..._rest: any[]): Promise<any> {
    return this.run(key);
  }

  private run(_key: string) {
    this.runs++;
    return this.body();
  }
}

/** A body that says when it has started, and ends when the test says. */
export function heldBody() {
  const started = gate();
  const ended = gate<() => unknown>();
  return {
    started: started.opened,
    finish: (value?: unknown) => ended.open(() => value),
    fail: (error: unknown) => ended.open(() => Promise.reject(error)),
    async body(): Promise<any> {
      started.open();
      return (await ended.opened)();
    },
  };
}

export function mustNotRun(): never {
  throw new Error("The body ran");
}

export function eventLog() {
  const events: OncewardEvent[] = [];
  return {
    events,
    listener: (event: OncewardEvent) => events.push(event),
    /** The types seen since the last call, each with its reason. */
    take: () => events.splice(0).map(({ type, reason }) => (reason ? `${type}:${reason}` : type)),
  };
}
