import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";
import type { Content } from "../codecs/content.js";
import { currentContext } from "../context/context.js";
import { LimitExceededError, StoreUnavailableError } from "../errors.js";
import { backgroundTimer } from "../support/time.js";
import type { RecordRequest } from "./store.js";

/** Until it is recorded, a result is in memory several times over: as a value, as text, and on its way out. */
const BUDGETS_PER_HEAP = 16;
/** A scope may always use this part of the budget, so that another's large results do not hold it up. */
const SHARES_PER_BUDGET = 8;
/** How many budgets the results of nested calls may fill before more are refused. */
const MAX_NESTED_BUDGETS = 3;
const SAMPLES_PER_AVERAGE = 8;
const TICK_MS = 1000;
const MAX_IDLE_QUEUES = 1000;

/** Room for one call's result. */
export interface Permit {
  /** Set if the call must wait. It rejects if no room comes. */
  readonly granted: Promise<void> | undefined;
  /** The body has ended with this payload, which stays in memory until `release`. */
  hold(payload: Content | null): void;
  /** Gives the room back. `replayed` is the payload that the call got in place of running. */
  release(replayed?: Content | null): void;
}

/**
 * Bounds the bytes of the results that are being made or recorded. A result's size is not known until its body has
 * run, so each call counts for the recent average of its scope. The first ones count for the largest allowed.
 */
export class ResultBudget {
  readonly #total = { bytes: 0, limit: getHeapStatistics().heap_size_limit / BUDGETS_PER_HEAP };
  readonly #queues = new Map<string, Queue>();
  readonly #maxResultBytes: number;

  constructor(maxResultBytes: number) {
    this.#maxResultBytes = maxResultBytes;
  }

  reserve({ identity, lease }: RecordRequest): Permit {
    // Each depth has a queue of its own, so that a call never waits for its callers.
    const { calls, frames } = currentContext();
    const depth = calls.length + frames.length;
    const name = depth === 0 ? identity.scope : `${identity.scope}\0${depth}`;
    return new QueuedPermit(this.#queues.get(name) ?? this.#addQueue(name, identity.scope, depth > 0), lease);
  }

  #addQueue(name: string, scope: string, isNested: boolean): Queue {
    if (this.#queues.size >= MAX_IDLE_QUEUES) {
      for (const [each, queue] of this.#queues) if (queue.isIdle) this.#queues.delete(each);
    }
    const queue = new Queue(scope, isNested, this.#maxResultBytes, this.#total);
    this.#queues.set(name, queue);
    return queue;
  }
}

class QueuedPermit implements Permit {
  readonly granted: Promise<void> | undefined;
  readonly #queue: Queue;
  #isRunning = true;
  #heldBytes = 0;

  constructor(queue: Queue, patience: number) {
    this.#queue = queue;
    this.granted = queue.enter(patience)?.catch((error) => {
      this.#isRunning = false;
      throw error;
    });
  }

  hold(payload: Content | null): void {
    this.#heldBytes = payload?.length ?? 0;
    this.#isRunning = false;
    this.#queue.change(-1, this.#heldBytes, payload?.length);
  }

  release(replayed?: Content | null): void {
    this.#queue.change(this.#isRunning ? -1 : 0, -this.#heldBytes, replayed?.length);
  }
}

interface Waiter {
  readonly patience: number;
  resolve(): void;
  reject(error: Error): void;
}

/** The calls of one scope at one depth. */
class Queue {
  #running = 0;
  #heldBytes = 0;
  #isAverageKnown = false;
  #movedAt = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #waiters = new Set<Waiter>();

  constructor(
    private readonly scope: string,
    private readonly isNested: boolean,
    private averageBytes: number,
    private readonly total: { bytes: number; readonly limit: number },
  ) {}

  get isIdle(): boolean {
    return this.#running === 0 && this.#heldBytes === 0;
  }

  enter(patience: number): Promise<void> | undefined {
    if (this.#waiters.size === 0 && this.#hasRoom) return void this.#start();
    return new Promise((resolve, reject) => {
      if (this.#waiters.size === 0) this.#movedAt = performance.now();
      this.#waiters.add({ patience, resolve, reject });
      this.#serveWaiters();
    });
  }

  change(running: number, heldBytes: number, sample: number | undefined): void {
    this.total.bytes -= this.#bytes;
    this.#running += running;
    this.#heldBytes += heldBytes;
    if (sample !== undefined) {
      this.averageBytes += Math.trunc((sample - this.averageBytes) / (this.#isAverageKnown ? SAMPLES_PER_AVERAGE : 1));
      this.#isAverageKnown = true;
    }
    this.total.bytes += this.#bytes;
    if (this.#waiters.size === 0) return;
    this.#movedAt = performance.now();
    this.#serveWaiters();
  }

  get #bytes(): number {
    return this.#running * this.averageBytes + this.#heldBytes;
  }

  get #isOverfull(): boolean {
    return this.isNested && this.#heldBytes > MAX_NESTED_BUDGETS * this.total.limit;
  }

  get #hasRoom(): boolean {
    // The results of nested calls may be waiting for their caller's transaction, which waits for this call.
    const own = this.isNested ? this.#bytes - this.#heldBytes : this.#bytes;
    return !this.#isOverfull && (own < this.total.limit / SHARES_PER_BUDGET || this.total.bytes < this.total.limit);
  }

  #start(): void {
    this.#running++;
    this.total.bytes += this.averageBytes;
  }

  #serveWaiters(): void {
    if (this.#isOverfull) {
      const message = `The results of ${this.scope} that are not yet recorded take too much memory. Use smaller batches.`;
      this.#refuse(new LimitExceededError(message), Number.POSITIVE_INFINITY);
    }
    for (const waiter of this.#waiters) {
      if (!this.#hasRoom) break;
      this.#waiters.delete(waiter);
      this.#start();
      waiter.resolve();
    }
    if (this.#waiters.size > 0) this.#timer ??= backgroundTimer(TICK_MS, () => this.#tick());
  }

  #tick(): void {
    this.#timer = undefined;
    if (this.#isAverageKnown) {
      const message = `The results of ${this.scope} leave no memory for another call, and none of its calls has ended.`;
      this.#refuse(new StoreUnavailableError(message), performance.now() - this.#movedAt);
    } else {
      // Slow bodies must not hold up the rest for a size that is only a guess.
      this.total.bytes -= this.#bytes;
      this.averageBytes >>= 1;
      this.total.bytes += this.#bytes;
    }
    this.#serveWaiters();
  }

  /** Refuses the waiters whose patience is no longer than `stalledMs`. */
  #refuse(error: Error, stalledMs: number): void {
    for (const waiter of this.#waiters) {
      if (stalledMs < waiter.patience) continue;
      this.#waiters.delete(waiter);
      waiter.reject(error);
    }
  }
}
