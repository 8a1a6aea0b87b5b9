import { setTimeout as sleep } from "node:timers/promises";
import type { Dice } from "./dice.js";
import type { Instance } from "./instance.js";
import { type Answer, type Call, LEASE_MS, nameOf, OPERATIONS, type Operation, type Subject } from "./operations.js";

const CALLERS_PER_INSTANCE = 12;
const MAX_DELIVERIES = 3;
const PAUSE_AFTER_ERROR_MS = 40;
const TENANTS = ["north", "south"];
const NAMES = Object.keys(OPERATIONS) as Operation[];

export interface Exchange {
  readonly subject: string;
  readonly answer: Answer;
}

interface Delivery {
  readonly call: Call;
  readonly number: number;
}

/** The callers. They send duplicates at once and much later, and redeliver what fails or goes unanswered. */
export class Traffic {
  readonly exchanges: Exchange[] = [];
  readonly subjects = new Map<string, Subject>();
  readonly #dice: Dice;
  readonly #history: Subject[] = [];
  readonly #redeliveries: Delivery[] = [];
  readonly #callers: Promise<void>[];
  #isStopped = false;

  constructor(dice: Dice, instances: readonly Instance[]) {
    this.#dice = dice;
    this.#callers = instances.flatMap((instance) =>
      Array.from({ length: CALLERS_PER_INSTANCE }, () => this.#keepCalling(instance)),
    );
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#callers);
  }

  async #keepCalling(instance: Instance): Promise<void> {
    while (!this.#isStopped) {
      const { call, number } = this.#redeliveries.shift() ?? { call: this.#nextCall(), number: 1 };
      const again = { call: { ...call, throws: false }, number: number + 1 };
      // Just past the lease, when a paused or dead owner can be taken over.
      const redelivery = setTimeout(() => number < MAX_DELIVERIES && this.#redeliveries.push(again), LEASE_MS * 1.1);
      const answer = await instance.call(call);
      this.exchanges.push({ subject: nameOf(call), answer });
      if (answer.error) await sleep(PAUSE_AFTER_ERROR_MS);
      else clearTimeout(redelivery);
    }
  }

  #nextCall(): Call {
    const dice = this.#dice;
    // One body in 500 outlasts its lease, and so lives by its heartbeat.
    const workMs = dice.below(500) === 0 ? LEASE_MS * 1.3 : dice.below(20);
    return { ...this.#nextSubject(), workMs, throws: dice.below(15) === 0 };
  }

  #nextSubject(): Subject {
    const dice = this.#dice;
    const count = this.#history.length;
    const choice = count === 0 ? 0 : dice.below(10);
    if (choice >= 5) return this.#history[count - 1 - dice.below(choice === 9 ? count : Math.min(count, 8))];
    // Keys repeat across operations and tenants, which must keep them apart.
    const subject = { operation: dice.pick(NAMES), tenant: dice.pick(TENANTS), key: String(count >> 2) };
    this.#history.push(subject);
    this.subjects.set(nameOf(subject), subject);
    return subject;
  }
}
