const EMPTY = Buffer.alloc(0);

/** Gathers chunks in one buffer, so that memory follows their size and not their number. */
export class Collector {
  #buffer: Buffer = EMPTY;
  length = 0;

  /** The first chunk is kept as it is, so it must not change afterwards. */
  add(chunk: Uint8Array): void {
    const length = this.length + chunk.length;
    if (this.length === 0) {
      this.#buffer = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    } else {
      if (length > this.#buffer.length) {
        const grown = Buffer.allocUnsafe(2 * length);
        grown.set(this.bytes);
        this.#buffer = grown;
      }
      this.#buffer.set(chunk, this.length);
    }
    this.length = length;
  }

  get bytes(): Buffer {
    return this.length === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, this.length);
  }
}
