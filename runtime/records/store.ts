import type { Content } from "../codecs/content.js";

/**
 * What a store must do, and what more it may. Each write is durable when its promise resolves, and is safe to repeat
 * after a lost reply. The store's own clock judges leases and ttls.
 */
export interface RecordStore {
  /** Takes the lease if the key is free, giving undefined. Otherwise gives the record, and writes nothing. */
  claim(attempt: Attempt): Promise<StoredRecord | undefined>;
  /** False when the attempt no longer owns the record. */
  renew(attempt: Attempt): Promise<boolean>;
  /** False when the attempt no longer owns the record. A release always gives true. */
  settle(attempt: Attempt, settlement: Settlement): Promise<boolean>;
  /** Releases a claim that went unheard. False while that claim may yet take effect. Without it, `settle` serves. */
  withdraw?(attempt: Attempt): Promise<boolean>;
  /** Set if no result ever waits in memory to be written. */
  readonly writesAtOnce?: true;
  /** Absent where expired records go by themselves. */
  readonly purge?: Purge;
  /** `@Deduplicated` needs it, since only an operator can settle an unknown outcome. */
  readonly inspection?: Inspection;
  /** A record needs it to follow a `@ResourceTransaction`. */
  readonly twoPhase?: TwoPhaseRecords;
}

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

/** One call's wish for a record. Durations are in milliseconds. */
export interface RecordRequest {
  readonly identity: Identity;
  /** A digest of what must be equal among duplicates. */
  readonly fingerprint: string | null;
  readonly lease: number;
  /** Null keeps the record for good. */
  readonly ttl: number | null;
  readonly waitTimeout: number;
  /** On the monotonic clock. */
  readonly startedAt: number;
}

/** A request, and the random token that fences out every other attempt. */
export interface Attempt {
  readonly request: RecordRequest;
  readonly owner: string;
}

/** A record as a duplicate sees it. */
export interface StoredRecord {
  readonly state: "running" | "completed" | "failed" | "unknown";
  /** Undefined while the claim cannot be seen, as inside another's open transaction. */
  readonly fingerprint: string | null | undefined;
  /** Null when there is nothing to replay. */
  readonly payload: Content | null;
}

/** How an attempt ends. `released` frees the key. */
export interface Settlement {
  readonly state: "completed" | "failed" | "unknown" | "released";
  readonly payload: Content | null;
}

/** Deletes up to `limit` expired records, and counts them. */
export type Purge = (limit: number) => Promise<number>;

/** What an operator's tools need. None of it is on a call's path. */
export interface Inspection {
  /** Counts the records that have not expired, in order of scope. It reads them all. */
  summarize(): Promise<ScopeStatus[]>;
  inspect(id: string): Promise<InspectedRecord | undefined>;
  /** The number of unknown outcomes in each namespace that has any. */
  countUnknown(): Promise<Map<string, number>>;
  /** A page of unknown outcomes, in order of id. */
  listUnknown(filter: UnknownFilter, afterId: string | undefined, limit: number): Promise<InspectedRecord[]>;
  /** Settles the record only if that attempt is still unknown, and shuts its owner out. */
  reconcile(id: string, owner: string, settlement: Settlement, ttl: number | null): Promise<boolean>;
}

/** A `@Deduplicated` record as an operator sees it. */
export interface InspectedRecord extends Pick<StoredRecord, "state" | "payload"> {
  readonly id: string;
  readonly owner: string;
  readonly namespace: string;
  readonly tenant: string | undefined;
  readonly scope: string;
  readonly key: string;
  readonly startedAt: Date;
}

export interface UnknownFilter {
  readonly namespace: string;
  /** Absent for all tenants. */
  readonly only?: { readonly tenant: string | undefined };
  readonly olderThan: number;
}

/** The records of one scope. A lease that ran out counts as running, or under `@Deduplicated` as unknown. */
export interface ScopeStatus extends Readonly<Record<StoredRecord["state"], number>> {
  /** The key space: by default `<class name>.<method name>`. */
  readonly scope: string;
  /** When the oldest record's call began. */
  readonly oldest: Date;
  /** The size of the stored results. */
  readonly bytes: number;
}

/** Keeps a result while it awaits a two-phase decision, so that a crash after the decision cannot free its key. */
export interface TwoPhaseRecords {
  /** Names the store in decisions, and survives its restarts. Undefined where its records end with the process. */
  lastingId(): Promise<string | undefined>;
  /** Whether no other process can open the store. */
  readonly isExclusive: boolean;
  /** Stores the result. The key then stays closed until the attempt or `applyDecision` settles it. False if lost. */
  awaitDecision(attempt: Attempt, payload: Content | null, decision: PendingDecision): Promise<boolean>;
  listAwaiting(coordinator: string): Promise<(PendingDecision & { readonly age: number })[]>;
  /** An abort frees the key, or leaves an at-most-once outcome unknown. */
  applyDecision(transactionId: string, isCommitted: boolean): Promise<void>;
}

/** The decision that a result awaits. */
export interface PendingDecision {
  readonly coordinator: string;
  readonly policy: string;
  readonly transactionId: string;
  readonly tenant: string | undefined;
  readonly timeout: number;
}
