import { currentContext, runIn } from "../context/context.js";
import { InvalidArgumentError, TransactionBoundaryError } from "../errors.js";
import { messageOf, warn } from "../support/warn.js";
import { Call, currentCalls } from "./call.js";
import { currentFrames } from "./current-frames.js";
import type { Outcome } from "./hook.js";

/** `name` is for messages. */
export function addCallback(name: string, wanted: Outcome, action: () => unknown): void {
  if (typeof action !== "function") throw new InvalidArgumentError(`${name} takes a function, to call later.`);
  const frames = currentFrames();
  const [frame] = frames;
  if (!frame) throw new TransactionBoundaryError(`${name} was called outside a transaction.`);
  frame.use();
  const { root } = frame.transaction;
  const outside = frames.slice(frames.indexOf(root) + 1);
  const calls = currentCalls().filter((call) => !root.runningCalls.has(call));
  const around = currentContext();
  // A callback is meant to run after its call, so its transactions commit whatever has become of that call's key.
  const { operation: own } = around;
  const operation = own && {
    id: own.id,
    get signal() {
      return own.signal;
    },
  };
  const context = { ...around, operation, calls, frames: outside, isCallback: true };

  async function run(): Promise<void> {
    const call = new Call();
    try {
      await call.run(action);
    } catch (error) {
      warn("ONCEWARD_CALLBACK_FAILED", `A callback threw after its transaction ${wanted}: ${messageOf(error)}`, error);
    }
    call.close();
  }
  frame.enlist({ isCallback: true, afterEnd: ({ outcome }) => (outcome === wanted ? runIn(context, run) : undefined) });
}
