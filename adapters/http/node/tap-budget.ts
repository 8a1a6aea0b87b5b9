import { performance } from "node:perf_hooks";
import { MIB } from "../../../runtime/plan/limits.js";
import { ignore } from "../../../runtime/support/deferred.js";
import { backgroundTimer, clearTimeout, setImmediate } from "../../../runtime/support/time.js";
import { digestBody } from "../fingerprint.js";
import type { Tap, TapAccount } from "./tap.js";

const MIN_BUDGET_BYTES = 64 * MIB;
const SWEEP_INTERVAL_MS = 500;
/** How long a whole body waits for its check before only its digest is kept. */
const WHOLE_WAIT_MS = 1000;
/** Longer than the pauses of a poor mobile link, since an upload that is dropped may have to be sent again. */
const STALL_MS = 10_000;

/** Bounds how many bytes the taps hold, and for how long. Anyone can send a key, and to any route. */
export class TapBudget implements TapAccount {
  readonly #maxBodyBytes: number;
  readonly #maxBytes: number;
  /** The taps that hold bytes, oldest first. */
  readonly #taps = new Set<Tap>();
  #bytes = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(maxBodyBytes: number) {
    this.#maxBodyBytes = maxBodyBytes;
    this.#maxBytes = Math.max(MIN_BUDGET_BYTES, 2 * maxBodyBytes);
  }

  charge(tap: Tap, bytes: number): void {
    this.#taps.add(tap);
    this.#bytes += bytes;
    if (this.#isClosed) tap.drop();
    else if (this.#bytes > this.#maxBytes) this.#makeRoom();
    this.#scheduleSweep();
  }

  release(tap: Tap, bytes: number): void {
    this.#taps.delete(tap);
    this.#bytes -= bytes;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    for (const tap of this.#taps) tap.drop();
  }

  #makeRoom(): void {
    for (const tap of this.#taps) {
      if (this.#bytes <= this.#maxBytes) return;
      // To decompress a body takes more memory before it frees any, so those are left to the sweep.
      if (tap.request.complete && !tap.request.headers["content-encoding"]) this.#reduce(tap).catch(ignore);
    }
    for (const tap of this.#taps) {
      if (this.#bytes <= this.#maxBytes) return;
      tap.drop();
    }
  }

  #scheduleSweep(): void {
    if (this.#taps.size > 0) this.#timer ??= backgroundTimer(SWEEP_INTERVAL_MS, () => this.#sweep());
  }

  async #sweep(): Promise<void> {
    for (const tap of this.#taps) {
      const idleMs = performance.now() - tap.lastChunkAt;
      if (!tap.request.complete) {
        if (tap.request.destroyed || idleMs >= STALL_MS) tap.drop();
      } else if (idleMs >= WHOLE_WAIT_MS) {
        // One at a time, since each small body may decompress to the limit, and other requests need their turn.
        await this.#reduce(tap).catch(ignore);
        await new Promise((resolve) => setImmediate(resolve));
      }
    }
    this.#timer = undefined;
    this.#scheduleSweep();
  }

  /** The bytes are let go before the first await. If their digest fails, that is for the check to answer. */
  async #reduce(tap: Tap): Promise<void> {
    const { "content-type": type, "content-encoding": coding } = tap.request.headers;
    tap.digest = digestBody(tap.drop() as Buffer, { type, coding }, this.#maxBodyBytes);
    await tap.digest.form;
  }
}
