import { parseItem } from "structured-headers";
import { MAX_KEY_LENGTH, nameFault } from "../../runtime/plan/limits.js";
import { Refusal } from "./problems.js";

/** Printable ASCII, less the quote, and the comma that joins a repeated header. */
const BARE_KEY = /^[ !#-+\--~]*$/;

/** The key in a header's value: a structured-field string, or the same text bare. */
export function readKey(header: string, value: string): string {
  const key = BARE_KEY.test(value) ? value : quotedKey(value);
  const fault = key === undefined ? "is malformed" : nameFault(key, MAX_KEY_LENGTH);
  if (fault) throw new Refusal("key-invalid", `The ${header} header ${fault}.`);
  return key as string;
}

function quotedKey(value: string): string | undefined {
  try {
    const [item] = parseItem(value);
    return typeof item === "string" ? item : undefined;
  } catch {
    return undefined;
  }
}
