import { runDetached } from "../context/context.js";
import { ignore } from "../support/deferred.js";
import { backgroundTimer, backoff, clearTimeout, within } from "../support/time.js";
import type { Attempt, RecordStore } from "./store.js";
import { RELEASED } from "./store-rules.js";
import { hadNoEffect } from "./without-effect.js";

const LAST_TRY_MS = 2000;

/**
 * Claims under which nothing happened, but which the store may still have. Each is taken back once the store is
 * reachable again: left alone, it would block its key for a lease, or under `@Deduplicated` until an operator came.
 */
export class Withdrawals {
  readonly #store: RecordStore;
  readonly #attemptsById = new Map<string, Set<Attempt>>();
  #timer: NodeJS.Timeout | undefined;
  #rounds = 0;
  #isStopped = false;

  constructor(store: RecordStore) {
    this.#store = store;
  }

  /** `failure` is what the claim itself failed with, if it did. */
  add({ request, owner }: Attempt, failure?: unknown): void {
    if (hadNoEffect(failure)) return;
    const attempt = { request, owner };
    this.#enqueue(attempt);
    // A claim that failed may still be on its way, and arrive after the first withdrawal.
    if (failure) runDetached(() => backgroundTimer(request.lease, () => this.#enqueue(attempt)));
  }

  /** Tries those of one key now, and says whether all are gone. Undefined if there are none. */
  withdraw(id: string): Promise<boolean> | undefined {
    const attempts = this.#attemptsById.get(id);
    const tries = attempts && Promise.all([...attempts].map((attempt) => this.#withdraw(attempts, attempt)));
    return tries?.then(() => attempts?.size === 0);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await within(LAST_TRY_MS, this.#round());
  }

  #enqueue(attempt: Attempt): void {
    const { id } = attempt.request.identity;
    this.#attemptsById.set(id, (this.#attemptsById.get(id) ?? new Set()).add(attempt));
    this.#schedule();
  }

  async #withdraw(attempts: Set<Attempt>, attempt: Attempt): Promise<void> {
    const store = this.#store;
    if (!(await (store.withdraw ? store.withdraw(attempt) : store.settle(attempt, RELEASED)))) return;
    if (attempts.delete(attempt) && attempts.size === 0) this.#attemptsById.delete(attempt.request.identity.id);
  }

  #schedule(): void {
    if (this.#timer || this.#isStopped) return;
    this.#timer = runDetached(() =>
      backgroundTimer(backoff(this.#rounds++), async () => {
        await this.#round();
        this.#timer = undefined;
        if (this.#attemptsById.size > 0) this.#schedule();
        else this.#rounds = 0;
      }),
    );
  }

  #round(): Promise<unknown> {
    return Promise.all([...this.#attemptsById.keys()].map((id) => this.withdraw(id)?.catch(ignore)));
  }
}
