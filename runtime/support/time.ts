// Imported, not global, so that an application's fake timers cannot stall a lease or a batch.
import { clearTimeout, setTimeout } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";

/** The most that a Node timer, or a PostgreSQL time-out setting, can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

const FIRST_BACKOFF_MS = 4;
const MAX_BACKOFF_MS = 250;

export { clearTimeout, sleep };

/** A timer that does not keep the process alive. */
export function backgroundTimer(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, timerDelay(ms)).unref();
}

/** What `pending` gives, or undefined if `ms` pass first. */
export function within<Value>(ms: number, pending: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), timerDelay(ms));
    pending.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A growing pause with jitter, so that rivals fall out of step. `attempt` counts from 0. */
export function backoff(attempt: number): number {
  return Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 1.5 ** attempt) * (0.75 + Math.random() / 2);
}

function timerDelay(ms: number): number {
  // Node truncates the delay and may fire a millisecond early.
  return Math.min(Math.max(0, Math.ceil(ms)) + 1, MAX_TIMER_MS);
}
