/** Bounds recursion. */
const MAX_DEPTH = 500;

/** Loads on the first failure. */
export function unsupported(): typeof import("./unsupported-value.js").UnsupportedValue {
  return require("./unsupported-value.js").UnsupportedValue;
}

/** Bounds one pass over a value. Its own size does not: a part that it holds many times is written out each time. */
export class Walk {
  readonly #ancestors: object[] = [];
  #bytes = 0;

  constructor(
    readonly maxBytes: number,
    readonly limitName = "maxResultBytes",
  ) {}

  /** `depth` counts the objects that `value` lies within. */
  enter(value: object, depth: number): void {
    const ancestors = this.#ancestors;
    for (let index = 0; index < depth; index++)
      if (ancestors[index] === value) throw new (unsupported())("is circular");
    ancestors[depth] = value;
    if (depth === MAX_DEPTH) throw new (unsupported())(`is nested more than ${MAX_DEPTH} deep`);
  }

  /** A codec counts only bytes that it is sure to write, so nothing that fits is refused. */
  count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.maxBytes) throw new RangeError(`it is over ${this.limitName} (${this.maxBytes})`);
  }
}
