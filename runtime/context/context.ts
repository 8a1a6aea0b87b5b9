import { AsyncLocalStorage } from "node:async_hooks";
import { processWide } from "../support/process-wide.js";
import type { Context } from "./types.js";

const EMPTY: Context = {
  tenant: undefined,
  operation: undefined,
  calls: [],
  frames: [],
  request: undefined,
  isCallback: false,
  inClose: { calls: 0, callbacks: 0 },
};

// The only one: on Node 20 each instance slows every await in the process.
const storage = processWide("context", () => new AsyncLocalStorage<Context>());

export function currentContext(): Context {
  return storage().getStore() ?? EMPTY;
}

export function runIn<Result>(context: Context, action: () => Result): Result {
  return storage().run(context, action);
}

/** For work that many callers share, and that must belong to none of them. */
export function runDetached<Result>(action: () => Result): Result {
  return runIn(EMPTY, action);
}
