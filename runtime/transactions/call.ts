import { currentContext, runIn } from "../context/context.js";
import type { Operation, Scope } from "../context/types.js";
import type { Hook } from "./hook.js";

/** What a call knows of a frame round it. */
interface Surrounding extends Scope {
  readonly transaction: object;
  readonly runningCalls: Set<Call>;
}

/** One run of a body. It notes which of the surrounding transactions the body uses. */
export class Call implements Scope {
  isClosed = false;
  readonly #frames = currentContext().frames as readonly Surrounding[];
  #used: Set<Surrounding> | undefined;

  constructor() {
    for (const frame of this.#frames) frame.runningCalls.add(this);
  }

  /** A protected call has this. It gives the hook for each transaction that begins inside it, at any depth. */
  innerHook?(): Hook;

  run<Result>(body: () => Result, operation?: Operation): Result {
    const around = currentContext();
    const calls = [this, ...around.calls.filter(({ isClosed }) => !isClosed)];
    return runIn({ ...around, calls, operation: operation ?? around.operation }, body);
  }

  /** If the call began inside `transaction`, it now depends on the frame in which it began. */
  noteUse(transaction: object): void {
    const frame = this.#frames.find((each) => each.transaction === transaction);
    if (frame && !this.isClosed) this.#used = (this.#used ?? new Set()).add(frame);
  }

  hasUsed(frame: Surrounding): boolean {
    return this.#used?.has(frame) ?? false;
  }

  close(): void {
    this.isClosed = true;
    for (const frame of this.#frames) frame.runningCalls.delete(this);
  }
}

/** The calls round the running code, innermost first. Some may have closed. */
export function currentCalls(): readonly Call[] {
  return currentContext().calls as Call[];
}
