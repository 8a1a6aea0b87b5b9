import type { Hold } from "../records/hold.js";
import type { Frame } from "../transactions/frame.js";
import { type Context, runIn } from "./context.js";

/** One run of a body, and what it has done to the transactions around and inside it. */
export class Call {
  readonly parent: Call | undefined;
  readonly #context: Context;
  /** The surrounding frames whose transactions the body has used. */
  readonly usedFrames: Frame[] = [];
  /** How many transactions inside the body have committed, or may have. */
  commits = 0;
  /** Whether a transaction inside the body ended with its outcome unknown. */
  isInDoubt = false;

  constructor(
    surrounding: Context,
    readonly hold?: Hold,
  ) {
    this.parent = surrounding.call;
    this.#context = { tenant: surrounding.tenant, call: this, frame: surrounding.frame };
    for (let frame = surrounding.frame; frame; frame = frame.outer) frame.runningCalls.add(this);
  }

  run<Result>(body: () => Result): Result {
    return runIn(this.#context, body);
  }

  /** Notes that the body depends on the transaction of `used`, if the call began inside that transaction. */
  noteUse(used: Frame): void {
    const frame = this.#context.frame?.nearestOf(used.transaction);
    if (frame?.runningCalls.has(this) && !this.usedFrames.includes(frame)) this.usedFrames.push(frame);
  }

  finish(): void {
    for (let frame = this.#context.frame; frame; frame = frame.outer) frame.runningCalls.delete(this);
  }
}
