import { MAX_KEY_LENGTH, nameFault } from "../plan/limits.js";

/** The text of a key, tenant or caller. `refusal` gets the end of a sentence about the value. */
export function toName(value: unknown, refusal: (fault: string) => Error): string {
  const fault = typeFault(value) ?? nameFault(String(value), MAX_KEY_LENGTH);
  if (fault) throw refusal(fault);
  return String(value);
}

export function typeFault(value: unknown): string | undefined {
  if (typeof value === "string" || typeof value === "bigint") return undefined;
  if (value === null || value === undefined || Number.isNaN(value)) return `is ${value}`;
  if (typeof value !== "number") return `is of type ${typeof value}, not a string, number or bigint`;
  // Distinct ids this large may have been rounded to one number.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? "is a number too large to be exact" : undefined;
}
