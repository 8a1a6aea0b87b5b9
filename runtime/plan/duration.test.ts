import assert from "node:assert/strict";
import fc from "fast-check";
import { test } from "uvu";
import { parseDuration } from "./duration.js";
import { MAX_DURATION_MS } from "./limits.js";

const SEEDED = { seed: 8601, numRuns: 2000 };
const parse = (text: string) => parseDuration(text, { allowZero: true });
const faultOf = (text: string) => (parse(text) as { fault: string }).fault;

test("reads each unit, in either case, with either decimal mark", () => {
  const expected = {
    P1W: 604_800_000,
    P2D: 172_800_000,
    PT24H: 86_400_000,
    pt1m: 60_000,
    "PT0.07S": 70,
    "PT1,5H": 5_400_000,
    "P1W1DT1H1M1.001S": 694_861_001,
    " PT30S\n": 30_000,
    "PT1.000000S": 1000,
    PT0S: 0,
    P36500D: MAX_DURATION_MS,
  };
  for (const [text, ms] of Object.entries(expected)) assert.deepEqual(parse(text), { ms }, text);
});

test("names the fault", () => {
  for (const text of ["", "P", "PT", "P1DT", "PT1S1M", "P1H", "PT.5S", "PT1.S", "PT１S", "30"]) {
    assert.match(faultOf(text), /^is not an ISO-8601 duration/, text);
  }
  for (const text of ["P1Y", "P1M", "P1Y2DT3H"]) assert.match(faultOf(text), /years or months/, text);
  for (const text of ["-PT1S", "PT-1S"]) assert.equal(faultOf(text), "is negative");
  assert.equal(faultOf("PT0.0001S"), "is finer than a millisecond");
  assert.match(faultOf("P36501D"), /over the limit/);
  assert.equal(faultOf(`PT${"9".repeat(1_000_000)}S`), "is too long to be a duration");
  assert.deepEqual(parseDuration("PT0S", { allowZero: false }), { fault: "must be longer than zero" });
});

test("suggests the ISO form of what people write", () => {
  const expected = { "30s": "PT30S", "5 minutes": "PT5M", "24h": "PT24H", "7d": "P7D", "500ms": "PT0.5S", P1H: "PT1H" };
  for (const [text, iso] of Object.entries(expected)) assert.ok(faultOf(text).endsWith(`Did you mean "${iso}"?`), text);
  assert.doesNotMatch(faultOf("1 month"), /Did you mean/);
});

test("any sum of units is exact", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(999), { minLength: 6, maxLength: 6 }), ([w, d, h, m, s, ms]) => {
      const text = `P${w}W${d}DT${h}H${m}M${s}.${String(ms).padStart(3, "0")}S`;
      assert.deepEqual(parse(text), { ms: ((((w * 7 + d) * 24 + h) * 60 + m) * 60 + s) * 1000 + ms });
    }),
    SEEDED,
  );
});

test("any text gives whole milliseconds within the limit, or a fault", () => {
  const pieces = fc.constantFrom(..."PTWDHMSYpts-.,0159 ", "PT", "99999999999999999999");
  fc.assert(
    fc.property(
      fc.oneof(
        fc.string({ unit: "binary" }),
        fc.string({ unit: pieces }).map((text) => `P${text}`),
      ),
      (text) => {
        const parsed = parse(text);
        if ("fault" in parsed) assert.notEqual(parsed.fault, "");
        else assert.ok(Number.isInteger(parsed.ms) && parsed.ms >= 0 && parsed.ms <= MAX_DURATION_MS);
      },
    ),
    SEEDED,
  );
});
test.run();
