import type { Content } from "../../runtime/codecs/content.js";
import type { Identity, PendingDecision, StoredRecord } from "../../runtime/records/store.js";

/** It keeps what a row in PostgreSQL does. Times are on the monotonic clock, which stands for the database's. */
export interface Row {
  readonly scope: string;
  /** The identity of an at-most-once record, which an operator may need to find. */
  readonly atMostOnce: Identity | undefined;
  readonly fingerprint: string | null;
  readonly ttl: number | null;
  readonly startedAt: number;
  owner: string;
  state: StoredRecord["state"];
  payload: Content | null;
  expiresAt: number;
  /** Set on a running record whose result awaits a two-phase decision. Its lease does not run out. */
  awaited?: { readonly decision: PendingDecision; readonly since: number; readonly payload: Content | null };
}

export type Rows = Map<string, Row>;
