import { currentContext, runDetached, runIn } from "../../runtime/context/context.js";
import type { Context } from "../../runtime/context/types.js";
import { Activity } from "../../runtime/support/activity.js";
import { Call } from "../../runtime/transactions/call.js";
import { currentFrames } from "../../runtime/transactions/current-frames.js";
import type { AnyFrame } from "../../runtime/transactions/transaction.js";

const RUN = Symbol.for("onceward.run");

type Marked = { [RUN]?: HandlerRun };

interface Failure {
  readonly error: unknown;
}

/** How a run stood when its response was begun. */
export interface Origin {
  readonly context: Context;
  readonly failure: Failure | undefined;
  /** Whether the transaction that was open then commits. Undefined if none was. */
  readonly hasCommitted: Promise<boolean> | undefined;
}

/** A request takes nothing from the surrounding context, which may be another request's. */
export function inOwnContext<Result>(tenant: string | undefined, action: () => Result): Result {
  return runIn({ ...runDetached(currentContext), tenant }, action);
}

/**
 * One run of a route's handler. A response does not prove that its handler has ended, so adapters also report each
 * step that they can see: a function of the application's, until its promise settles.
 */
export class HandlerRun {
  /** Set by an adapter that knows that a time-out answered in the handler's place. */
  hasTimedOut = false;
  readonly #context: Context = { ...currentContext(), request: this };
  #failure: Failure | undefined;
  readonly #steps: Call[] = [];
  readonly #activity = new Activity();

  /** The handler will run in the context that this is made in. */
  constructor(request: object) {
    (request as Marked)[RUN] = this;
  }

  static of(request: object): HandlerRun | undefined {
    return (request as Marked)[RUN];
  }

  static current(): HandlerRun | undefined {
    return currentContext().request as HandlerRun | undefined;
  }

  get isRunning(): boolean {
    return this.#steps.length > 0;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  run<Result>(action: () => Result): Result {
    return runIn(this.#context, action);
  }

  /** Notes what escaped the handler. */
  fail(error: unknown): void {
    this.#failure ??= { error };
  }

  /** To be called by the code that begins the response. */
  origin(): Origin {
    const [frame] = currentFrames();
    const isInTransaction = frame?.isClosed === false && HandlerRun.current() === this;
    return {
      context: currentContext(),
      failure: this.#failure,
      hasCommitted: isInTransaction ? commitOf(frame) : undefined,
    };
  }

  /** Runs `action` inside this run, even if a body parser or a callback has lost the context since. */
  step<Result>(action: () => Result): Result {
    if (HandlerRun.current() !== this) return this.run(() => this.step(action));
    // A step starts after an error only if the application has recovered from it, or is trying again.
    this.#failure = undefined;
    const step = new Call();
    let result: Result | undefined;
    try {
      result = step.run(action);
      return result;
    } finally {
      if (result instanceof Promise) this.#follow(step, result);
      else step.close();
    }
  }

  /** Whether a step is still running that had no part in the response. */
  isOvertakenFrom({ context }: Origin): boolean {
    return this.hasTimedOut || this.#steps.some((step) => !context.calls.includes(step));
  }

  untilIdle(): Promise<void> {
    return this.#activity.untilIdle();
  }

  #follow(step: Call, result: Promise<unknown>): void {
    this.#steps.push(step);
    this.#activity.enter();
    const end = (): void => {
      step.close();
      this.#steps.splice(this.#steps.indexOf(step), 1);
      this.#activity.leave();
    };
    result.then(end, end);
  }
}

function commitOf({ transaction }: AnyFrame): Promise<boolean> {
  return new Promise((resolve) => {
    transaction.root.enlist({ isCallback: true, afterEnd: ({ outcome }) => resolve(outcome === "committed") });
  });
}
