const MAX_SHOWN_STEPS = 8;

/** A value that cannot be encoded or hashed. The path to it is gathered as the walk unwinds, so success costs nothing. */
export class UnsupportedValue extends TypeError {
  readonly #fault: string;
  readonly #steps: (string | number)[] = [];

  constructor(fault: string) {
    super(`the value ${fault}`);
    this.#fault = fault;
  }

  static of(value: unknown): UnsupportedValue {
    if (typeof value !== "object") {
      return new UnsupportedValue(
        `is ${value === undefined || typeof value === "number" ? value : `a ${typeof value}`}`,
      );
    }
    const name = value?.constructor?.name || Object.prototype.toString.call(value).slice(8, -1);
    return new UnsupportedValue(`is an instance of ${name}`);
  }

  /** Adds the property or index under which `thrown` arose. */
  static under(step: string | number | undefined, thrown: unknown): unknown {
    if (thrown instanceof UnsupportedValue && step !== undefined) {
      thrown.#steps.unshift(step);
      const path = thrown.#steps.slice(0, MAX_SHOWN_STEPS).map((each) => `[${JSON.stringify(each)}]`);
      thrown.message = `the value at ${path.join("")} ${thrown.#fault}`;
    }
    return thrown;
  }
}
