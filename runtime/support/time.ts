import timers from "node:timers";
import promisedTimers from "node:timers/promises";

// Taken at load, so that an application's fake timers, which patch these modules too, cannot stall a lease or a batch.
const { setTimeout } = timers;
export const { clearTimeout, setImmediate } = timers;
export const sleep = promisedTimers.setTimeout;

/** The most that a Node timer, or a PostgreSQL time-out setting, can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

const FIRST_BACKOFF_MS = 4;
const MAX_BACKOFF_MS = 250;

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
