import { randomUUID } from "node:crypto";
import type { Store } from "onceward";

export type Records = Awaited<ReturnType<Store["openRecords"]>>;
export type Attempt = Parameters<Records["claim"]>[0];

export const HOUR = 3_600_000;
export const SCHEMA = { name: "onceward", migrate: true };
export const AT_MOST_ONCE = { kind: "deduplicated", space: "space" };
export const RELEASED = { state: "released", payload: null } as const;
export const UNKNOWN = { state: "unknown", payload: null } as const;

export const completed = (text: string) => ({ state: "completed", payload: Buffer.from(text) }) as const;

/** A lease or ttl of 0 has run out by the next statement, so no test sleeps. */
export function attempt(id: string, changes: Record<string, any> = {}): Attempt {
  const { kind = "idempotent", space = "", tenant, key = "key", ...request } = changes;
  const identity = { id, kind, space, tenant, scope: "scope", key };
  return {
    owner: randomUUID(),
    request: { identity, fingerprint: null, lease: HOUR, ttl: HOUR, waitTimeout: 0, startedAt: 0, ...request },
  };
}

export function withLease({ owner, request }: Attempt, lease: number): Attempt {
  return { owner, request: { ...request, lease } };
}

/** A store may give a payload back as text or as its UTF-8. */
export function bytesOf(payload: string | Uint8Array | null | undefined): Buffer | null | undefined {
  return payload === null || payload === undefined ? payload : Buffer.from(payload);
}
