import { StoreUnavailableError } from "../errors.js";
import { Semaphore } from "../support/semaphore.js";
import { within } from "../support/time.js";
import type { Database } from "../transactions/database.js";

const placesByPool = new WeakMap<object, Semaphore>();

/**
 * Admits no more transactions than each participant's pool has connections. Otherwise transfers in opposite
 * directions could fill both pools, each holding one connection and waiting for the other.
 */
export class Admission {
  readonly #places: readonly Semaphore[];

  constructor(participants: Iterable<Database>) {
    // Every policy takes places in the same order, so that none waits on another in a ring.
    const ordered = [...participants].sort((left, right) => (left.identity < right.identity ? -1 : 1));
    this.#places = ordered.map(({ pool }) => {
      const places = placesByPool.get(pool) ?? new Semaphore(pool.options.max);
      placesByPool.set(pool, places);
      return places;
    });
  }

  async enter(patience: number): Promise<void> {
    const entered = this.#takeAll();
    if (await within(patience, entered)) return;
    void entered.then(() => this.leave());
    throw new StoreUnavailableError(`The participants had no connections to spare for ${patience} ms.`);
  }

  leave(): void {
    for (const places of this.#places) places.give();
  }

  async #takeAll(): Promise<true> {
    for (const places of this.#places) await places.take();
    return true;
  }
}
