import { OncewardError } from "../errors.js";
import { someCause } from "../support/causes.js";
import type { Environment } from "./environment.js";

const OWN_CODES = new Set<unknown>([
  "STORE_UNAVAILABLE",
  "NOT_CONFIGURED",
  "IN_FLIGHT",
  "LEASE_LOST",
  "LOCK_TIMEOUT",
  "TRANSACTION_TIMEOUT",
  "COMMIT_UNKNOWN",
]);
const NETWORK_CODES = new Set<unknown>([
  "ECONNRESET",
  "ECONNREFUSED",
  "ECONNABORTED",
  "EPIPE",
  "ETIMEDOUT",
  "EHOSTUNREACH",
  "ENETUNREACH",
  "EAI_AGAIN",
  "UND_ERR_SOCKET",
  "UND_ERR_CONNECT_TIMEOUT",
  "UND_ERR_HEADERS_TIMEOUT",
  "UND_ERR_BODY_TIMEOUT",
]);

/** Whether an error comes of a conflict, a deadlock, a time-out or a lost connection, and so is no call's outcome. */
export function isTransient({ settings, store }: Environment, error: unknown): boolean {
  const databases = [
    ...(store.joined ? [store.joined.database] : []),
    ...[...settings.transactions.values()].map(({ database }) => database),
    ...[...settings.resourceTransactions.values()].flatMap(({ participants }) => [...participants.values()]),
  ];
  return (
    someCause(error, (link) => (link instanceof OncewardError ? OWN_CODES : NETWORK_CODES).has(link.code)) ||
    someCause(error, ({ name }) => name === "TimeoutError") ||
    databases.some((database) => database.isTransient(error))
  );
}
