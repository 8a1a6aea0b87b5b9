import { types } from "node:util";
import type { Content } from "../codecs/content.js";
import { classPrototypes } from "../codecs/prototypes.js";
import { structuredCodec } from "../codecs/structured.js";
import { digest } from "../support/digest.js";
import { messageOf, warn } from "../support/warn.js";
import type { ErrorClass, ErrorMatcher } from "./settings.js";

const MAX_SUMMARY_LENGTH = 2000;
const MAX_MINIFIED_LENGTH = 3;

/** The stored form of a thrown value. */
type Recorded = RecordedError | { readonly thrown: unknown };

interface RecordedError {
  /** See `labelOf`. */
  readonly className?: string;
  readonly name: string;
  readonly message: string;
  readonly fields: object;
  /** What the listed class's getters gave. They may read private state, which a replayed error does not have. */
  readonly getters?: object;
}

export function isErrorClass(matcher: ErrorMatcher): matcher is ErrorClass {
  // Only a class has a prototype that cannot be reassigned. The second test is for those compiled to ES5.
  const prototype = Object.getOwnPropertyDescriptor(matcher, "prototype");
  return prototype?.writable === false || prototype?.value instanceof Error;
}

/**
 * Stands for a listed class in a record. A minifier gives names of a few letters, which differ from build to build and
 * repeat within one. Such a class goes by what a minifier keeps of it, and among equals by its position.
 */
export function labelOf(errorClass: ErrorClass, matchers: readonly ErrorMatcher[]): string {
  if (errorClass.name.length > MAX_MINIFIED_LENGTH) return errorClass.name;
  const texts = textsOf(errorClass);
  const alike = matchers.filter((each) => isErrorClass(each) && textsOf(each) === texts);
  return `${digest(texts).slice(0, 8)} ${alike.indexOf(errorClass) + 1} of ${alike.length}`;
}

/** The plain words that a class's source has in quotes, such as its `name` and `code`. */
function textsOf(errorClass: ErrorMatcher): string {
  return [...String(errorClass).matchAll(/(["'`])([\w -]+)\1/g)]
    .map(([, , text]) => text)
    .sort()
    .join();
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
export function encodeError(error: unknown, matchers: readonly ErrorMatcher[], maxBytes: number): Uint8Array | string {
  const listed = matchers.filter(isErrorClass).filter((errorClass) => error instanceof errorClass);
  const closest = listed.find((errorClass) => !listed.some((other) => other.prototype instanceof errorClass));
  if (!closest && !(error instanceof Error || types.isNativeError(error)))
    return structuredCodec.encode({ thrown: error }, maxBytes);

  const { name, message } = error as Error;
  const fields = dataOf(error as object, Object.keys(error as object), maxBytes);
  const getters = dataOf(error as object, closest ? getterNames(closest) : [], maxBytes);
  return structuredCodec.encode(
    { className: closest && labelOf(closest, matchers), name, message, fields, getters },
    maxBytes,
  );
}

/** Enough to tell an operator why an outcome is unknown. An unforeseen error's fields may hold credentials. */
export function encodeErrorSummary(error: unknown, maxBytes: number): Uint8Array | string {
  const { name = "Error", code } = Object(error) as { name?: unknown; code?: unknown };
  const fields = typeof code === "string" ? { code } : {};
  return structuredCodec.encode(
    { name: String(name), message: messageOf(error).slice(0, MAX_SUMMARY_LENGTH), fields },
    maxBytes,
  );
}

export function decodeError(content: Content, matchers: readonly ErrorMatcher[]): unknown {
  const recorded = structuredCodec.decode(content) as Recorded;
  if ("thrown" in recorded) return recorded.thrown;

  const { className, name, message, fields, getters } = recorded;
  const classes = matchers.filter(isErrorClass);
  const errorClass =
    classes.find((listed) => [labelOf(listed, matchers), listed.name].includes(className as string)) ?? Error;
  // The class's own constructor is not run: its parameters are not known.
  const error: Error = Reflect.construct(Error, [message], errorClass);
  for (const [property, value] of Object.entries({ ...getters, name })) {
    Object.defineProperty(error, property, { value, writable: true, configurable: true });
  }
  return Object.defineProperties(error, Object.getOwnPropertyDescriptors(fields));
}

function getterNames({ prototype }: ErrorClass): string[] {
  return classPrototypes(Object.create(prototype))
    .flatMap((each) => Object.entries(Object.getOwnPropertyDescriptors(each)))
    .flatMap(([name, { get }]) => (get ? [name] : []));
}

/** Those of the named properties that can be read and stored. */
function dataOf(error: object, names: string[], maxBytes: number): object {
  const entries = names.flatMap((name) => {
    try {
      const value: unknown = Reflect.get(error, name);
      structuredCodec.encode(value, maxBytes);
      return name === "stack" ? [] : [[name, value]];
    } catch {
      return [];
    }
  });
  return Object.fromEntries(entries);
}
