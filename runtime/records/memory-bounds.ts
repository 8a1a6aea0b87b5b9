import type { Activity } from "../support/activity.js";
import { CallLimit } from "./call-limit.js";
import { ResultBudget } from "./result-budget.js";

/** What keeps the calls that wait for a store from filling the heap. */
export interface MemoryBounds {
  readonly calls: CallLimit;
  readonly results: ResultBudget;
}

export function memoryBounds(activity: Activity, maxResultBytes: number): MemoryBounds {
  return { calls: new CallLimit(activity), results: new ResultBudget(maxResultBytes) };
}
