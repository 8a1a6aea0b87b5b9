import fc from "fast-check";

const anyText = fc.oneof(
  fc.string({ unit: "binary", maxLength: 6 }),
  fc.constantFrom("", "\ud800", "\udc00", "\0", "__proto__", "constructor", "toJSON", "Date", "1", "s1:a", "n1;"),
);

const objectOf = (value: fc.Arbitrary<unknown>) =>
  fc.array(fc.tuple(anyText, value), { maxLength: 4 }).map(Object.fromEntries);

export const jsonValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      anyText,
      fc.constantFrom(null, true, false),
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
    ),
    fc.array(tie("value"), { maxLength: 4 }),
    objectOf(tie("value")),
  ),
})).value;

/** Values built of `leaf` and every kind of collection. */
export const nested = (leaf: fc.Arbitrary<unknown>) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("value"), { maxLength: 3 }),
      objectOf(tie("value")),
      fc.array(tie("value"), { maxLength: 3 }).map((items) => new Set(items)),
      fc.array(fc.tuple(tie("value"), tie("value")), { maxLength: 3 }).map((entries) => new Map(entries)),
    ),
  })).value;

export const anyLeaf = fc.oneof(
  anyText,
  fc.constantFrom(null, undefined, true, false, -0, Number.NaN, Number.NEGATIVE_INFINITY),
  fc.double(),
  fc.bigInt(),
  fc.date({ noInvalidDate: true }),
  fc.uint8Array({ maxLength: 8 }).chain((bytes) => fc.constantFrom<unknown>(bytes, Buffer.from(bytes), bytes.buffer)),
  fc.int32Array({ minLength: 1, maxLength: 4 }).map((numbers) => numbers.subarray(1)),
);
