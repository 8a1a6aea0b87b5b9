const DELETIONS_PER_COPY = 512;

/**
 * A Map for entries that come and go with each call. Once a Map has aged into V8's old generation, the tables that it
 * discards keep deleted values alive until a full collection. Copying it now and then keeps it young.
 * The benchmark loses over 5% without it.
 */
export class ChurnMap<Key, Value> {
  #entries = new Map<Key, Value>();
  #deletions = 0;

  get(key: Key): Value | undefined {
    return this.#entries.get(key);
  }

  set(key: Key, value: Value): void {
    this.#entries.set(key, value);
  }

  delete(key: Key): void {
    this.#entries.delete(key);
    if (++this.#deletions < Math.max(DELETIONS_PER_COPY, this.#entries.size)) return;
    this.#entries = new Map(this.#entries);
    this.#deletions = 0;
  }
}
