import { type InFlightError, OncewardError } from "../../runtime/errors.js";
import type { HeaderValues, StoredResponse } from "./types.js";

/** Status, title, and what the client should do. The names are part of each `type`, so they never change. */
const PROBLEMS = {
  "key-missing": [400, "The idempotency key is missing", "Send a new random key, and the same one on each retry."],
  "key-invalid": [400, "The idempotency key is not valid", "Send one key of 1 to 255 ASCII characters, like a UUID."],
  "body-incomplete": [400, "The request's body was cut short", "Send the request again, with the same key."],
  "caller-unknown": [403, "The caller is not known", "Authenticate, and send the request again."],
  "tenant-unknown": [403, "The tenant is not known", "Send the request again, as a member of a tenant."],
  "in-flight": [409, "An earlier request is still running", "Retry with the same key after Retry-After seconds."],
  "outcome-unknown": [
    409,
    "An earlier request may or may not have had its effect",
    "Do not send it with a new key before you have found out which.",
  ],
  "replay-unavailable": [
    410,
    "The request has already run, but its response was not kept",
    "Do not send it again. Look up its result instead.",
  ],
  "body-too-large": [413, "The request's body is too large", "Send a smaller one."],
  "key-reused": [
    422,
    "The idempotency key was first used for another request",
    "Repeat that request exactly, or use a new key for a new one.",
  ],
  "body-unseen": [
    500,
    "The request's body could not be compared",
    "Nothing was done. The server must check idempotency before it reads this kind of body.",
  ],
  "response-failed": [500, "The response could not be completed", "Retry with the same key."],
  unavailable: [503, "The request cannot be recorded now", "Retry with the same key after Retry-After seconds."],
} as const;

type ProblemName = keyof typeof PROBLEMS;

const PROBLEMS_OF_ERRORS: Readonly<Record<string, ProblemName>> = {
  INVALID_KEY: "key-invalid",
  INVALID_TENANT: "tenant-unknown",
  IN_FLIGHT: "in-flight",
  OUTCOME_UNKNOWN: "outcome-unknown",
  REPLAY_UNAVAILABLE: "replay-unavailable",
  KEY_CONFLICT: "key-reused",
  STORE_UNAVAILABLE: "unavailable",
  NOT_CONFIGURED: "unavailable",
};

/** Thrown to turn a request away before its handler runs. `fact` is a sentence for the client. */
export class Refusal {
  constructor(
    readonly name: ProblemName,
    readonly fact?: string,
  ) {}

  static tooLarge(limit: number): Refusal {
    return new Refusal("body-too-large", `The limit is ${limit} bytes.`);
  }
}

/** The answer to a refusal, or to an error that has a status of its own. An error's message is not for clients. */
export function problemFor(thrown: unknown): StoredResponse | undefined {
  if (thrown instanceof Refusal) return problem(thrown.name, thrown.fact);
  const name = thrown instanceof OncewardError ? PROBLEMS_OF_ERRORS[thrown.code] : undefined;
  return name && problem(name, undefined, (thrown as Partial<InFlightError>).retryAfterMs);
}

export function problem(name: ProblemName, fact?: string, retryAfterMs = 1000): StoredResponse {
  const [status, title, advice] = PROBLEMS[name];
  const headers: HeaderValues = { "content-type": "application/problem+json" };
  if (name === "in-flight" || name === "unavailable") headers["retry-after"] = String(Math.ceil(retryAfterMs / 1000));
  const detail = fact ? `${fact} ${advice}` : advice;
  const body = Buffer.from(JSON.stringify({ type: `urn:onceward:problem:${name}`, title, status, detail }));
  return { status, headers, body };
}
