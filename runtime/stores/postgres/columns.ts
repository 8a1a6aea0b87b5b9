import { type Content, toBuffer } from "../../codecs/content.js";
import { TEXT } from "../../records/payloads.js";
import { type Attempt, isAtMostOnce, type StoredRecord, UNSEEN_CLAIM } from "../../records/store.js";
import { plainArray, textArray } from "../../sql/arrays.js";
import type { Reply } from "../../transactions/database.js";

/** The parameters that several statements share, and the rows that they give. */

export const ids = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ request }) => request.identity.id);

export const owners = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ owner }) => owner);

export const leases = (attempts: readonly Attempt[]): string => plainArray(attempts, ({ request }) => request.lease);

export const fingerprints = (attempts: readonly Attempt[]): string =>
  plainArray(attempts, ({ request }) => request.fingerprint);

/** Scope, namespace, tenant and key. The last three are stored only for at-most-once records. */
export function description({ request }: Attempt): (string | null)[] {
  const { scope, space, tenant = null, key } = request.identity;
  return isAtMostOnce(request) ? [scope, space, tenant, key] : [scope, null, null, null];
}

/** An array for each part of `description`, or null for one that would hold nothing. */
export function descriptions(attempts: readonly Attempt[]): (Buffer | null)[] {
  const rows = attempts.map(description);
  return [0, 1, 2, 3].map((part) =>
    rows.some((row) => row[part] !== null) ? textArray(rows, (row) => row[part]) : null,
  );
}

export function numeral(value: number | null): string | null {
  return value === null ? null : String(value);
}

/** A string would be read as bytea's text form, in which a backslash is an escape. */
export function bytes(payload: Content | null): Buffer | null {
  return payload === null ? null : toBuffer(payload);
}

export function ownersIn({ rows }: Reply): Set<unknown> {
  return new Set(rows.map(([owner]) => owner));
}

export function toStoredRecord([, state, , fingerprint = null, payload]: Reply["rows"][number]): StoredRecord {
  return state ? { state: state as StoredRecord["state"], fingerprint, payload: readPayload(payload) } : UNSEEN_CLAIM;
}

export function readPayload(field: string | null | undefined): Content | null {
  if (field == null) return null;
  return field.startsWith(TEXT) ? field : Buffer.from(field, "hex");
}
