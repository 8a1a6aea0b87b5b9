import { type Content, toBuffer } from "../../../runtime/codecs/content.js";
import { TEXT } from "../../../runtime/records/payloads.js";
import type { Attempt, StoredRecord } from "../../../runtime/records/store.js";
import { isAtMostOnce, UNSEEN_CLAIM } from "../../../runtime/records/store-rules.js";
import { numberArray, textArray, uuidArray } from "../sql/arrays.js";
import type { Reply } from "../sql/statements.js";

/** The parameters that several statements share, and the rows that they give. */

export const idOf = ({ request }: Attempt): string => request.identity.id;

export const ids = (attempts: readonly Attempt[]): Buffer => uuidArray(attempts, idOf);

export const owners = (attempts: readonly Attempt[]): Buffer => uuidArray(attempts, ({ owner }) => owner);

export const leases = (attempts: readonly Attempt[]): Buffer => numberArray(attempts, ({ request }) => request.lease);

/** Scope, namespace, tenant and key. The last three are stored only for at-most-once records. */
export function description({ request }: Attempt): (string | null)[] {
  const { scope, space, tenant = null, key } = request.identity;
  return isAtMostOnce(request) ? [scope, space, tenant, key] : [scope, null, null, null];
}

/** What a claim takes: plain values for one attempt, or else arrays. One that would hold only nulls is null itself. */
export function newLeases(attempts: readonly Attempt[]): (Buffer | string | null)[] {
  const [lone] = attempts;
  if (lone && attempts.length === 1) {
    const { identity, fingerprint, lease, ttl } = lone.request;
    return [identity.id, fingerprint, lone.owner, String(lease), numeral(ttl), ...description(lone)];
  }
  const hasFingerprints = attempts.some(({ request }) => request.fingerprint !== null);
  const rows = attempts.some(({ request }) => isAtMostOnce(request)) ? attempts.map(description) : undefined;
  return [
    ids(attempts),
    hasFingerprints ? uuidArray(attempts, ({ request }) => request.fingerprint) : null,
    owners(attempts),
    leases(attempts),
    numberArray(attempts, ({ request }) => request.ttl),
    textArray(attempts, ({ request }) => request.identity.scope),
    ...[1, 2, 3].map((part) => (rows ? textArray(rows, (row) => row[part]) : null)),
  ];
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
