import { types } from "node:util";
import { structuredCodec } from "../codecs/structured.js";
import type { ErrorClass, ErrorMatcher } from "../configuration/options.js";
import { messageOf, warn } from "../support/warn.js";

const MAX_SUMMARY_LENGTH = 2000;

/** The stored form of a thrown value. */
type RecordedError =
  | { readonly className?: string; readonly name: string; readonly message: string; readonly fields: object }
  | { readonly thrown: unknown };

export function isErrorClass(matcher: ErrorMatcher): matcher is ErrorClass {
  // Only a class has a prototype that cannot be reassigned. The second test is for those compiled to ES5.
  const prototype = Object.getOwnPropertyDescriptor(matcher, "prototype");
  return prototype?.writable === false || prototype?.value instanceof Error;
}

export function isListed(error: unknown, matchers: readonly ErrorMatcher[]): boolean {
  return matchers.some((matcher) => {
    try {
      return isErrorClass(matcher) ? error instanceof matcher : matcher(error) === true;
    } catch (fault) {
      warn("ONCEWARD_PREDICATE_FAILED", `An error predicate threw, and counts as no match: ${messageOf(fault)}`, fault);
      return false;
    }
  });
}

/** Keeps the message, the fields that are data, and the most specific listed class. */
export function encodeError(error: unknown, matchers: readonly ErrorMatcher[]): Uint8Array | string {
  const listed = matchers.filter(isErrorClass).filter((errorClass) => error instanceof errorClass);
  const closest = listed.find((errorClass) => !listed.some((other) => other.prototype instanceof errorClass));
  if (!closest && !(error instanceof Error || types.isNativeError(error)))
    return structuredCodec.encode({ thrown: error });

  const { name, message } = error as Error;
  const fields = Object.entries(error as object).filter(([field, value]) => field !== "stack" && isData(value));
  return structuredCodec.encode({ className: closest?.name, name, message, fields: Object.fromEntries(fields) });
}

/** Enough to tell an operator why an outcome is unknown. An unforeseen error's fields may hold credentials. */
export function encodeErrorSummary(error: unknown): Uint8Array | string {
  const { name = "Error", code } = Object(error) as { name?: unknown; code?: unknown };
  const fields = typeof code === "string" ? { code } : {};
  return structuredCodec.encode({ name: String(name), message: messageOf(error).slice(0, MAX_SUMMARY_LENGTH), fields });
}

export function decodeError(bytes: Buffer, matchers: readonly ErrorMatcher[]): unknown {
  const recorded = structuredCodec.decode(bytes) as RecordedError;
  if ("thrown" in recorded) return recorded.thrown;

  const { className, name, message, fields } = recorded;
  const errorClass = matchers.filter(isErrorClass).find((listed) => listed.name === className) ?? Error;
  // The class's own constructor is not run: its parameters are not known.
  const error: Error = Reflect.construct(Error, [message], errorClass);
  if (error.name !== name) Object.defineProperty(error, "name", { value: name, writable: true, configurable: true });
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
}

function isData(value: unknown): boolean {
  try {
    structuredCodec.encode(value);
    return true;
  } catch {
    return false;
  }
}
