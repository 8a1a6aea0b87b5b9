/** One figure from each round. Ratios are taken round by round, so that a slow spell of the machine cancels out. */
export class Samples {
  constructor(readonly values: readonly number[]) {}

  get median(): number {
    const sorted = this.values.toSorted((left, right) => left - right);
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }

  with(other: Samples, combine: (own: number, others: number) => number): Samples {
    return new Samples(this.values.map((value, round) => combine(value, other.values[round])));
  }

  over(other: Samples): Samples {
    return this.with(other, (own, others) => own / others);
  }

  /** The median, to three significant digits. */
  toString(): string {
    return this.median.toLocaleString("en", { maximumSignificantDigits: 3 });
  }

  /** The median of ratios. */
  get times(): string {
    return `${this.median.toFixed(this.median < 3 ? 2 : 1)}x`;
  }
}
