import type { RecordRequest, Settlement, StoredRecord } from "./store.js";

export const UNSEEN_CLAIM: StoredRecord = { state: "running", fingerprint: undefined, payload: null };

export const RELEASED: Settlement = { state: "released", payload: null };

/** An expired lease on such a record means an unknown outcome, not a free key. */
export function isAtMostOnce({ identity }: RecordRequest): boolean {
  return identity.kind === "deduplicated";
}

/** How long a settled record is kept. An unknown at-most-once outcome waits for good to be reconciled. */
export function retentionOf(request: RecordRequest, { state }: Settlement): number | null {
  return state === "unknown" && isAtMostOnce(request) ? null : request.ttl;
}

/** Whether duplicates get a result or a final error from a record in this state. */
export function isReplayable(state: Settlement["state"]): state is "completed" | "failed" {
  return state === "completed" || state === "failed";
}
