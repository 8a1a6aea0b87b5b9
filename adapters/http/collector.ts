const EMPTY = Buffer.alloc(0);

/** Gathers chunks in one buffer, so that memory follows their size and not their number. */
export class Collector {
  #buffer: Buffer = EMPTY;
  readonly #expectedBytes: number;
  length = 0;

  /** It keeps no spare room beyond `expectedBytes`, unless it is given more than that. */
  constructor(expectedBytes = Number.POSITIVE_INFINITY) {
    this.#expectedBytes = expectedBytes;
  }

  /** The first chunk is kept as it is, so it must not change afterwards. */
  add(chunk: Uint8Array): void {
    const length = this.length + chunk.length;
    if (this.length === 0) {
      this.#buffer = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    } else {
      if (length > this.#buffer.length) {
        const isExpected = length <= this.#expectedBytes;
        const grown = Buffer.allocUnsafe(isExpected ? Math.min(2 * length, this.#expectedBytes) : 2 * length);
        grown.set(this.bytes);
        this.#buffer = grown;
      }
      this.#buffer.set(chunk, this.length);
    }
    this.length = length;
  }

  /** The bytes of memory that it holds. */
  get capacity(): number {
    return this.#buffer.length;
  }

  get bytes(): Buffer {
    return this.length === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, this.length);
  }
}
