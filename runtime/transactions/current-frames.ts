import { currentContext } from "../context/context.js";
import type { AnyFrame } from "./transaction.js";

/** The transactions and savepoints round the running code, innermost first. Some may have closed. */
export function currentFrames(): readonly AnyFrame[] {
  return currentContext().frames as AnyFrame[];
}
