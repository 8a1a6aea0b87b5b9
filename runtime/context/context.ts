import { AsyncLocalStorage } from "node:async_hooks";
import type { Frame } from "../transactions/frame.js";
import type { Call } from "./call.js";

/** What surrounds the running code. */
export interface Context {
  readonly tenant: string | undefined;
  /** The innermost protected or joined call. */
  readonly call: Call | undefined;
  /** The innermost transaction or savepoint. */
  readonly frame: Frame | undefined;
  /** Set in `afterCommit` and `afterRollback` callbacks, which belong to a call although they are outside it. */
  readonly isCallback?: true;
}

const EMPTY: Context = { tenant: undefined, call: undefined, frame: undefined };

// The only one: on Node 20 each instance slows every await in the process.
const storage = new AsyncLocalStorage<Context>();

export function currentContext(): Context {
  return storage.getStore() ?? EMPTY;
}

export function runIn<Result>(context: Context, action: () => Result): Result {
  return storage.run(context, action);
}

/** For work that many callers share, and that must belong to none of them. */
export function runDetached<Result>(action: () => Result): Result {
  return storage.run(EMPTY, action);
}
