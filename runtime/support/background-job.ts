import { backgroundTimer, clearTimeout } from "./time.js";
import { messageOf, warn } from "./warn.js";

const PAUSE_AFTER_FAILURE_MS = 5000;

/** Repeats `step`, which gives the pause before its next run. It warns once for each spell of failures. */
export class BackgroundJob {
  readonly #name: string;
  readonly #step: () => Promise<number>;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #isStopped = false;
  #isFailing = false;

  constructor(name: string, firstPause: number, step: () => Promise<number>) {
    this.#name = name;
    this.#step = step;
    this.#schedule(firstPause);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(pause: number): void {
    if (this.#isStopped) return;
    this.#timer = backgroundTimer(pause, () => {
      this.#running = this.#run();
    });
  }

  async #run(): Promise<void> {
    try {
      this.#schedule(await this.#step());
      this.#isFailing = false;
    } catch (error) {
      if (!this.#isFailing) {
        warn("ONCEWARD_BACKGROUND_FAILED", `${this.#name} failed, and will be retried: ${messageOf(error)}`, error);
      }
      this.#isFailing = true;
      this.#schedule(PAUSE_AFTER_FAILURE_MS);
    }
  }
}
