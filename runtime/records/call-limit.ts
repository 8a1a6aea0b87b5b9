import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";
import { currentContext } from "../context/context.js";
import { StoreUnavailableError } from "../errors.js";
import type { Activity } from "../support/activity.js";
import { sleep } from "../support/time.js";

/** A call under way takes about 6 KB of heap, and one that waits here about 2 KB. The rest is the application's. */
const HEAP_BYTES_PER_CALL = 32 * 1024;
const HEAP_BYTES_PER_WAITER = 4 * 1024;
const POLL_MS = 2;
const PATIENCE_MS = 10_000;

type Waiter = (refusal?: Promise<never>) => void;

/** Bounds how many calls are under way. It polls while any wait, so that calls which need not wait pay nothing. */
export class CallLimit {
  readonly #activity: Activity;
  readonly #maxCalls = getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_CALL;
  readonly #maxWaiters = Math.floor(getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_WAITER);
  /** By depth. Each depth has more room than the one above, so that a call never waits for its callers. */
  readonly #queues = new Map<number, Waiter[]>();
  #waiters = 0;
  #overload: Error | undefined;

  constructor(activity: Activity) {
    this.#activity = activity;
  }

  /** Undefined if the call may go on at once. */
  turn(): Promise<void> | undefined {
    if (this.#room(0) > 0) return undefined;
    const { calls, frames } = currentContext();
    const depth = calls.length + frames.length;
    if (this.#room(depth) > 0) return undefined;
    if (this.#waiters >= this.#maxWaiters) {
      // One error serves a whole spell. A stack trace for each refused call would stall the event loop.
      this.#overload ??= new StoreUnavailableError(`${this.#maxWaiters} calls are already waiting for memory.`);
      throw this.#overload;
    }
    this.#waiters++;
    const queue = this.#queues.get(depth) ?? this.#open(depth);
    return new Promise((resolve) => queue.push(resolve));
  }

  #room(depth: number): number {
    return Math.floor(this.#maxCalls * (1 + depth / 2)) - (this.#activity.count - this.#waiters);
  }

  #open(depth: number): Waiter[] {
    const queue: Waiter[] = [];
    this.#queues.set(depth, queue);
    void this.#serve(depth, queue);
    return queue;
  }

  async #serve(depth: number, queue: Waiter[]): Promise<void> {
    let stalledMs = 0;
    do {
      const sleptAt = performance.now();
      await sleep(POLL_MS);
      const room = this.#room(depth);
      // The time in which this process was busy does not count, since no call could end in it.
      stalledMs = room > 0 ? 0 : stalledMs + Math.min(performance.now() - sleptAt, 100 * POLL_MS);
      const refusal = stalledMs > PATIENCE_MS ? refuseStalled() : undefined;
      const served = queue.splice(0, refusal ? queue.length : room);
      this.#waiters -= served.length;
      for (const waiter of served) waiter(refusal);
    } while (queue.length > 0);
    this.#queues.delete(depth);
    this.#overload = undefined;
  }
}

function refuseStalled(): Promise<never> {
  const message = `The calls under way leave no memory for another, and none has ended in ${PATIENCE_MS} ms.`;
  return Promise.reject(new StoreUnavailableError(message));
}
