import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "./contender.js";

/** A way to drive a contender, and so what its figure means. */
export type Load =
  /** Calls per second, each caller starting its next call when its last has ended. */
  | { readonly kind: "first" | "replay"; readonly callers: number }
  /** The same, where that share of the calls are replays, at random, and the rest are first calls. */
  | { readonly kind: "mixed"; readonly callers: number; readonly replayShare: number }
  /** Milliseconds until all duplicates of one slow call are answered. */
  | { readonly kind: "burst"; readonly callers: number; readonly bodyMs: number }
  /** The 99th percentile of first calls' latency in milliseconds, counted from when each was due. */
  | { readonly kind: "steady"; readonly perSecond: number };

const ROUND_MS = 750;
const WARM_UP_MS = 150;
const BURSTS_PER_ROUND = 3;
const STEADY_MS = 2000;

export class Driver {
  readonly #call: Call;
  readonly #replayKeys: string[] = [];
  readonly #leastReplayKeys: number;
  /** How long the body takes, and how often it has run. */
  readonly #body: { ms: number; runs: number };

  constructor(call: Call, body: { ms: number; runs: number }, bytes: number) {
    this.#call = call;
    this.#body = body;
    this.#leastReplayKeys = bytes > 10_000 ? 32 : 2000;
  }

  async measure(load: Load): Promise<number> {
    if (load.kind === "burst") return await this.#burst(load.callers, load.bodyMs);
    if (load.kind === "steady") return await this.#steady(load.perSecond);
    const replayShare = load.kind === "mixed" ? load.replayShare : Number(load.kind === "replay");
    const nextUsedKey = replayShare > 0 ? await this.#cycleOfUsedKeys(load.callers) : undefined;
    let newKeys = 0;
    const nextKey = (): string => {
      if (nextUsedKey && Math.random() < replayShare) return nextUsedKey();
      newKeys++;
      return randomUUID();
    };
    await this.#closedLoop(load.callers, WARM_UP_MS, nextKey);

    newKeys = 0;
    const runsBefore = this.#body.runs;
    const { calls, ms } = await this.#closedLoop(load.callers, ROUND_MS, nextKey);
    this.#expectRuns(runsBefore, newKeys);
    return (calls * 1000) / ms;
  }

  async #closedLoop(callers: number, duration: number, nextKey: () => string): Promise<{ calls: number; ms: number }> {
    const started = performance.now();
    let calls = 0;
    const caller = async (): Promise<void> => {
      for (; performance.now() - started < duration; calls++) await this.#call(nextKey());
    };
    await Promise.all(Array.from({ length: callers }, caller));
    return { calls, ms: performance.now() - started };
  }

  /** There are more keys than callers, so that each replay is read from the store and none shares another's read. */
  async #cycleOfUsedKeys(callers: number): Promise<() => string> {
    const keys = this.#replayKeys;
    while (keys.length < Math.max(this.#leastReplayKeys, 4 * callers)) {
      const fresh = Array.from({ length: 16 }, () => randomUUID());
      await Promise.all(fresh.map(this.#call));
      keys.push(...fresh);
    }
    let next = 0;
    return () => keys[next++ % keys.length];
  }

  async #burst(callers: number, bodyMs: number): Promise<number> {
    await this.#closedLoop(callers, WARM_UP_MS, randomUUID);
    this.#body.ms = bodyMs;
    const runsBefore = this.#body.runs;
    const started = performance.now();
    for (let burst = 0; burst < BURSTS_PER_ROUND; burst++) {
      const key = randomUUID();
      await Promise.all(Array.from({ length: callers }, () => this.#call(key)));
    }
    this.#body.ms = 0;
    this.#expectRuns(runsBefore, BURSTS_PER_ROUND);
    return (performance.now() - started) / BURSTS_PER_ROUND;
  }

  async #steady(perSecond: number): Promise<number> {
    await this.#closedLoop(16, WARM_UP_MS, randomUUID);
    const started = performance.now();
    const latencies: Promise<number>[] = [];
    while (latencies.length < (perSecond * STEADY_MS) / 1000) {
      const due = started + (latencies.length * 1000) / perSecond;
      if (due > performance.now()) await sleep(due - performance.now());
      latencies.push(this.#call(randomUUID()).then(() => performance.now() - due));
    }
    const sorted = (await Promise.all(latencies)).sort((left, right) => left - right);
    return sorted[Math.floor(sorted.length * 0.99)];
  }

  #expectRuns(before: number, expected: number): void {
    const runs = this.#body.runs - before;
    if (runs !== expected) throw new Error(`The body ran ${runs} times, where ${expected} were due.`);
  }
}
