import { type Deferred, deferred } from "./deferred.js";

/** Counts the work that `close` must wait for. */
export class Activity {
  #running = 0;
  #idle: Deferred<void> | undefined;

  enter(): void {
    this.#running++;
  }

  leave(): void {
    if (--this.#running === 0) this.#idle?.resolve();
  }

  async untilIdle(): Promise<void> {
    while (this.#running > 0) {
      this.#idle = deferred();
      await this.#idle.promise;
    }
  }
}
