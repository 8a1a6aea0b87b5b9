import { currentContext, runIn } from "../context/context.js";
import { NotConfiguredError } from "../errors.js";
import type { ActiveEnvironment } from "./types.js";

/** Else jobs that each start the next would hold `close` up for good. */
const MAX_IN_CLOSE = { calls: 64, callbacks: 4 };

/** Once `close` has begun, only a body or a callback that is still running may make a call. */
export function admitLate<Result>(phase: ActiveEnvironment["phase"], action: () => Result): Result {
  const context = currentContext();
  const { calls, frames, isCallback, inClose } = context;
  const isInsideRunningCall = [...calls, ...frames].some(({ isClosed }) => !isClosed);
  const next = { calls: inClose.calls + 1, callbacks: inClose.callbacks + Number(isCallback) };
  const isEndless = next.calls > MAX_IN_CLOSE.calls || next.callbacks > MAX_IN_CLOSE.callbacks;
  if (phase === "closed" || !isInsideRunningCall || isEndless) {
    throw new NotConfiguredError(`This Onceward runtime is ${phase}, so the call is refused.`);
  }
  return runIn({ ...context, isCallback: false, inClose: next }, action);
}
