import { InvalidKeyError } from "../errors.js";
import { MAX_KEY_LENGTH, nameFault } from "../plan/limits.js";
import { digest } from "../support/digest.js";

/** Each kind has a key space of its own. */
export type RecordKind = "idempotent" | "deduplicated" | "http";

export interface Identity {
  /** The record's primary key, and the operation's id. */
  readonly id: string;
  readonly kind: RecordKind;
  /** What else divides the key space: a deduplication namespace, or an HTTP caller. */
  readonly space: string;
  readonly tenant: string | undefined;
  readonly scope: string;
  readonly key: string;
}

/** Checks the key and derives the id. No part can hold a NUL, so no two identities give the same text to hash. */
export function identify(
  kind: RecordKind,
  space: string,
  tenant: string | undefined,
  scope: string,
  givenKey: unknown,
): Identity {
  const key = toName(givenKey, MAX_KEY_LENGTH, (fault) => new InvalidKeyError(`The key of ${scope} ${fault}.`));
  return { id: digest(`${kind}\0${space}\0${tenant ?? ""}\0${scope}\0${key}`), kind, space, tenant, scope, key };
}

/** The text of a key, tenant or caller. `refusal` gets the end of a sentence about the value. */
export function toName(value: unknown, maxLength: number, refusal: (fault: string) => Error): string {
  const fault = typeFault(value) ?? nameFault(String(value), maxLength);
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

/** Stands for the key in errors, logs and events. */
export function keyDigest({ id }: Identity): string {
  return id.slice(0, 8);
}

export function describe(identity: Identity): string {
  return `${identity.scope} (key ${keyDigest(identity)})`;
}
