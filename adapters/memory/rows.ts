import { performance } from "node:perf_hooks";
import type { Settlement, StoredRecord } from "../../runtime/records/store.js";
import type { Row, Rows } from "./types.js";

export function hasLapsed({ state, awaited, expiresAt }: Row, now: number): boolean {
  return state === "running" && !awaited && expiresAt <= now;
}

export function observedState(row: Row, now: number): StoredRecord["state"] {
  return row.atMostOnce && hasLapsed(row, now) ? "unknown" : row.state;
}

/** A lease that ran out is kept for its ttl too, so that a slow owner can still complete it. */
export function isForgotten(row: Row, now: number): boolean {
  if (row.state !== "running") return row.expiresAt <= now;
  return !row.atMostOnce && hasLapsed(row, now - (row.ttl ?? Number.POSITIVE_INFINITY));
}

export function settleRow(rows: Rows, id: string, { state, payload }: Settlement, ttl: number | null): void {
  const row = rows.get(id) as Row;
  if (state === "released") return void rows.delete(id);
  row.state = state;
  row.payload = payload;
  row.expiresAt = performance.now() + (ttl ?? Number.POSITIVE_INFINITY);
  if (row.awaited) row.awaited = undefined;
}
