import { runDetached } from "../context/context.js";
import { StoreUnavailableError } from "../errors.js";
import { setImmediate } from "../support/time.js";
import { messageOf } from "../support/warn.js";
import { withoutEffect } from "./without-effect.js";

/** A claim takes one slot per key in the server's lock table, which is sized at 64 for each connection. */
const MAX_BATCH_ITEMS = 128;
const MAX_BATCH_BYTES = 1 << 20;
const MAX_QUEUED = 200_000;
/** Enough to repay a statement's fixed cost. It goes at once, so that the server works on it while more are queued. */
const AMPLE_ITEMS = 32;
const AMPLE_BYTES = MAX_BATCH_BYTES / 4;

export interface BatchedStatement<Item, Result> {
  /** How many of these statements may be in flight. */
  readonly lanes: number;
  /** Set where a statement takes fewer items than others do. */
  readonly maxItems?: number;
  /** Gives one result for each item, in order. One that is still to come does not hold up the lane. */
  run(items: Item[]): Promise<(Result | Promise<Result>)[]>;
  bytes?(item: Item): number;
  /** Whom an error of `run` concerns: some item of the batch, the whole batch, or everyone since the store is away. */
  blame(error: unknown): "item" | "batch" | "store";
}

interface Entry<Item, Result> {
  readonly item: Item;
  readonly bytes: number;
  resolve(result: Result | Promise<Result>): void;
  reject(error: unknown): void;
}

/** Group commit: what queues while a statement is in flight goes out as the next one. A lone item waits for nothing. */
export class Batcher<Item, Result> {
  readonly #statement: BatchedStatement<Item, Result>;
  #queue: Entry<Item, Result>[] = [];
  #head = 0;
  #queuedBytes = 0;
  #freeLanes: number;
  #isScheduled = false;
  #wasLone = true;

  constructor(statement: BatchedStatement<Item, Result>) {
    this.#statement = statement;
    this.#freeLanes = statement.lanes;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#queued >= MAX_QUEUED) {
        throw withoutEffect(
          new StoreUnavailableError(`The store is overloaded: ${MAX_QUEUED} calls are already waiting for it.`),
        );
      }
      const bytes = this.#statement.bytes?.(item) ?? 0;
      this.#queue.push({ item, bytes, resolve, reject });
      this.#queuedBytes += bytes;
      const isAmple = this.#queued >= AMPLE_ITEMS || this.#queuedBytes >= AMPLE_BYTES;
      const isQuiet = this.#wasLone && !this.#isScheduled && this.#freeLanes === this.#statement.lanes;
      if (isQuiet || (isAmple && this.#freeLanes > 0)) runDetached(this.#flush);
      else this.#schedule();
    });
  }

  get #queued(): number {
    return this.#queue.length - this.#head;
  }

  #schedule(): void {
    if (this.#isScheduled || this.#freeLanes <= 0 || this.#queued === 0) return;
    this.#isScheduled = true;
    // After the event loop's I/O phase, so that all the requests that arrived together share the statement.
    setImmediate(() => {
      this.#isScheduled = false;
      runDetached(this.#flush);
    });
  }

  readonly #flush = (): void => {
    while (this.#freeLanes > 0 && this.#queued > 0) {
      const batch = this.#take();
      this.#wasLone = batch.length === 1 && this.#freeLanes === this.#statement.lanes;
      void this.#send(batch);
    }
  };

  #take(): Entry<Item, Result>[] {
    const start = this.#head;
    const end = Math.min(this.#queue.length, start + (this.#statement.maxItems ?? MAX_BATCH_ITEMS));
    let bytes = 0;
    while (this.#head < end && bytes < MAX_BATCH_BYTES)
      bytes += (this.#queue[this.#head++] as Entry<Item, Result>).bytes;
    this.#queuedBytes -= bytes;
    const batch = this.#queue.slice(start, this.#head);
    if (this.#head * 2 >= this.#queue.length) {
      this.#queue = this.#queue.slice(this.#head);
      this.#head = 0;
    }
    return batch;
  }

  async #send(batch: Entry<Item, Result>[]): Promise<void> {
    this.#freeLanes--;
    try {
      const results = await this.#statement.run(batch.map(({ item }) => item));
      batch.forEach(({ resolve }, index) => void resolve(results[index] as Result));
    } catch (error) {
      await this.#fail(batch, error);
    }
    this.#freeLanes++;
    this.#schedule();
  }

  async #fail(batch: Entry<Item, Result>[], error: unknown): Promise<void> {
    const blamed = this.#statement.blame(error);
    if (batch.length > 1 && blamed === "item") {
      // One bad item must fail alone.
      await this.#send(batch.slice(0, batch.length >> 1));
      await this.#send(batch.slice(batch.length >> 1));
      return;
    }
    for (const entry of batch) entry.reject(error);
    if (blamed !== "store") return;
    // The database is away. Those in the queue would each wait out a time-out of their own to learn the same.
    const unsent = withoutEffect(new StoreUnavailableError(messageOf(error), { cause: (error as Error).cause }));
    for (const entry of this.#queue.splice(0).slice(this.#head)) entry.reject(unsent);
    this.#head = 0;
    this.#queuedBytes = 0;
  }
}
