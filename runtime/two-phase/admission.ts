import { StoreUnavailableError } from "../errors.js";
import { Semaphore } from "../support/semaphore.js";
import { within } from "../support/time.js";
import type { TwoPhaseDatabase } from "./driver.js";

const permitsByPool = new WeakMap<object, Semaphore>();

/**
 * Admits no more transactions than each participant's pool has connections. Otherwise transfers in opposite
 * directions could fill both pools, each holding one connection and waiting for the other.
 */
export class Admission {
  readonly #permits: readonly Semaphore[];

  constructor(participants: Iterable<TwoPhaseDatabase>) {
    // Every policy takes permits in the same order, so that none waits on another in a ring.
    const ordered = [...participants].sort((left, right) => (left.identity < right.identity ? -1 : 1));
    this.#permits = ordered.map(({ pool, poolSize }) => {
      const permits = permitsByPool.get(pool) ?? new Semaphore(poolSize);
      permitsByPool.set(pool, permits);
      return permits;
    });
  }

  async enter(patience: number): Promise<void> {
    const entered = this.#acquireAll();
    if (await within(patience, entered)) return;
    void entered.then(() => this.leave());
    throw new StoreUnavailableError(`The participants had no connections to spare for ${patience} ms.`);
  }

  leave(): void {
    for (const permits of this.#permits) permits.release();
  }

  async #acquireAll(): Promise<true> {
    for (const permits of this.#permits) await permits.acquire();
    return true;
  }
}
