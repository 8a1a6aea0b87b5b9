import { type Deferred, deferred } from "./deferred.js";

/** Counts the work that `close` must wait for. */
export class Activity {
  count = 0;
  #idle: Deferred<void> | undefined;

  enter(): void {
    this.count++;
  }

  leave(): void {
    if (--this.count === 0) this.#idle?.resolve();
  }

  async untilIdle(): Promise<void> {
    while (this.count > 0) {
      this.#idle = deferred();
      await this.#idle.promise;
    }
  }
}
