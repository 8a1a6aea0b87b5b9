import type { Content } from "../../codecs/content.js";
import { TEXT } from "../../records/payloads.js";
import { type Attempt, isAtMostOnce, type StoredRecord, UNSEEN_CLAIM } from "../../records/store.js";
import { plainArray, textArray } from "../../sql/arrays.js";
import type { Reply } from "../../transactions/database.js";

/** The array parameters that several statements share, and the rows that they give. */

export const ids = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ request }) => request.identity.id);

export const owners = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ owner }) => owner);

export const leases = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ request }) => request.lease);

export const fingerprints = (attempts: readonly Attempt[]): string =>
  plainArray(attempts, ({ request }) => request.fingerprint);

/** Scopes, namespaces, tenants and keys. The last three are stored only for at-most-once records. */
export function descriptions(attempts: readonly Attempt[]): (Buffer | null)[] {
  const scopes = textArray(attempts, ({ request }) => request.identity.scope);
  if (!attempts.some(({ request }) => isAtMostOnce(request))) return [scopes, null, null, null];
  const column = (part: "space" | "tenant" | "key"): Buffer =>
    textArray(attempts, ({ request }) => (isAtMostOnce(request) ? request.identity[part] : null));
  return [scopes, column("space"), column("tenant"), column("key")];
}

export function toStoredRecord([, state, , fingerprint = null, payload]: Reply["rows"][number]): StoredRecord {
  return state ? { state: state as StoredRecord["state"], fingerprint, payload: readPayload(payload) } : UNSEEN_CLAIM;
}

export function readPayload(field: string | null | undefined): Content | null {
  if (field == null) return null;
  return field.startsWith(TEXT) ? field : Buffer.from(field, "hex");
}
