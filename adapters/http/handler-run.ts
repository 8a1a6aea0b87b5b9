import { Call } from "../../runtime/context/call.js";
import { type Context, currentContext } from "../../runtime/context/context.js";
import type { Hold } from "../../runtime/records/hold.js";
import { Activity } from "../../runtime/support/activity.js";
import type { Frame } from "../../runtime/transactions/frame.js";

const RUN = Symbol("onceward.run");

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

/**
 * One run of a route's handler. A response does not prove that its handler has ended, so adapters also report each
 * step that they can see: a function of the application's, until its promise settles.
 */
export class HandlerRun extends Call {
  /** Set by an adapter that knows that a time-out answered in the handler's place. */
  hasTimedOut = false;
  #failure: Failure | undefined;
  readonly #steps: Call[] = [];
  readonly #activity = new Activity();

  /** It takes nothing from the surrounding context, which may be another request's. */
  constructor(
    request: object,
    readonly tenant: string | undefined,
    hold?: Hold,
  ) {
    super({ tenant, call: undefined, frame: undefined }, hold);
    (request as Marked)[RUN] = this;
  }

  static of(request: object): HandlerRun | undefined {
    return (request as Marked)[RUN];
  }

  static current(): HandlerRun | undefined {
    let { call } = currentContext();
    while (call?.parent) call = call.parent;
    return call instanceof HandlerRun ? call : undefined;
  }

  get isRunning(): boolean {
    return this.#steps.length > 0;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  /** Notes what escaped the handler. */
  fail(error: unknown): void {
    this.#failure ??= { error };
  }

  /** To be called by the code that begins the response. */
  origin(): Origin {
    const context = currentContext();
    const isInTransaction = context.frame?.isClosed === false && isInside(context, this);
    return {
      context,
      failure: this.#failure,
      hasCommitted: isInTransaction ? commitOf(context.frame, context) : undefined,
    };
  }

  /** Runs `action` inside this run, even if a body parser or a callback has lost the context since. */
  step<Result>(action: () => Result): Result {
    // A step starts after an error only if the application has recovered from it, or is trying again.
    this.#failure = undefined;
    const context = currentContext();
    const step = new Call(isInside(context, this) ? context : { tenant: this.tenant, call: this, frame: undefined });
    const result = step.run(action);
    if (result instanceof Promise) {
      this.#steps.push(step);
      this.#activity.enter();
      const end = (): void => this.#end(step);
      result.then(end, end);
    } else {
      step.finish();
    }
    return result;
  }

  /** Whether a step is still running that had no part in the response. */
  isOvertakenFrom({ context }: Origin): boolean {
    return this.hasTimedOut || this.#steps.some((step) => !isInside(context, step));
  }

  untilIdle(): Promise<void> {
    return this.#activity.untilIdle();
  }

  #end(step: Call): void {
    step.finish();
    this.#steps.splice(this.#steps.indexOf(step), 1);
    this.#activity.leave();
  }
}

function commitOf({ transaction }: Frame, context: Context): Promise<boolean> {
  return new Promise((resolve) => {
    transaction.root.callbacks.push(
      { on: ["committed"], context, action: () => resolve(true) },
      { on: ["rolled-back", "unknown"], context, action: () => resolve(false) },
    );
  });
}

function isInside(context: Context, outer: Call): boolean {
  let { call } = context;
  while (call && call !== outer) call = call.parent;
  return call !== undefined;
}
