import { hash } from "node:crypto";

/** A repeatable stream of choices. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 up to, but not including, `bound`. */
  below(bound: number): number {
    return hash("sha256", `${this.#seed}/${this.#throws++}`, "buffer").readUInt32BE() % bound;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}
