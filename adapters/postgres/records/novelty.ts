/** One duplicate that was not expected costs its whole batch a second statement. */
const DUPLICATE_WEIGHT = 32;
/** Bounds how long a change in the traffic goes unheeded. */
const MEMORY = 256;

/** Whether the keys of late have been new ones. That picks the faster way to claim, and never changes an answer. */
export class Novelty {
  #balance = 0;

  get isHigh(): boolean {
    return this.#balance > 0;
  }

  reset(): void {
    this.#balance = 0;
  }

  note(newKeys: number, duplicates: number): void {
    this.#balance = Math.max(-MEMORY, Math.min(MEMORY, this.#balance + newKeys - DUPLICATE_WEIGHT * duplicates));
  }
}
