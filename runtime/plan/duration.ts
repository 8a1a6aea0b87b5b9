import { MAX_DURATION_MS } from "./limits.js";

/** Milliseconds, or a fault that completes the sentence `"<text>" …`. */
type ParsedDuration = { readonly ms: number } | { readonly fault: string };

const AMOUNT = String.raw`(\d+(?:[.,]\d+)?)`;
const ISO_DURATION = new RegExp(
  `^P(?!$)(?:${AMOUNT}W)?(?:${AMOUNT}D)?(?:T(?!$)(?:${AMOUNT}H)?(?:${AMOUNT}M)?(?:${AMOUNT}S)?)?$`,
  "i",
);
const UNIT_MS = [604_800_000n, 86_400_000n, 3_600_000n, 60_000n, 1000n];
const MAX_TEXT_LENGTH = 100;
const advice = (): typeof import("./duration-advice.js") => require("./duration-advice.js");

/** Reads an ISO-8601 duration of fixed length. The arithmetic is exact: `PT0.07S` is 70, not 70.00000000000001. */
export function parseDuration(text: string, { allowZero }: { allowZero: boolean }): ParsedDuration {
  if (text.length > MAX_TEXT_LENGTH) return { fault: "is too long to be a duration" };
  const match = ISO_DURATION.exec(text.trim());
  if (!match) return { fault: advice().explainMalformed(text.trim()) };

  let ms = 0;
  for (const [index, unit] of UNIT_MS.entries()) {
    const amount = match[index + 1];
    if (amount === undefined) continue;
    const [whole = "", fraction = ""] = amount.split(/[.,]/);
    const scaled = BigInt(whole + fraction) * unit;
    const divisor = 10n ** BigInt(fraction.length);
    if (scaled % divisor !== 0n) return { fault: "is finer than a millisecond" };
    ms += Number(scaled / divisor);
  }
  if (ms > MAX_DURATION_MS) return { fault: 'is over the limit of 100 years ("P36500D")' };
  if (ms === 0 && !allowZero) return { fault: "must be longer than zero" };
  return { ms };
}
