import type { Content } from "../codecs/content.js";
import type { Database, Reply, Statement } from "../transactions/database.js";
import type { Identity } from "./identity.js";

/** Where records are kept: what `postgres()`, `embedded()` and `memory()` return. Its members are for the runtime. */
export interface Store {
  /** Connects, and creates, upgrades or verifies the schema. */
  openRecords(schema: SchemaSettings): Promise<RecordStore>;
  /** Closes what was opened. The store can be opened again. */
  close(): Promise<void>;
}

export interface SchemaSettings {
  readonly name: string;
  readonly migrate: boolean;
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

export const UNSEEN_CLAIM: StoredRecord = { state: "running", fingerprint: undefined, payload: null };

/** How an attempt ends. `released` frees the key. */
export interface Settlement {
  readonly state: "completed" | "failed" | "unknown" | "released";
  readonly payload: Content | null;
}

export const RELEASED: Settlement = { state: "released", payload: null };
export const UNKNOWN: Settlement = { state: "unknown", payload: null };

/** An expired lease on such a record means an unknown outcome, not a free key. */
export function isAtMostOnce({ identity }: RecordRequest): boolean {
  return identity.kind === "deduplicated";
}

/** How long a settled record is kept. An unknown at-most-once outcome waits for good to be reconciled. */
export function retentionOf(request: RecordRequest, { state }: Settlement): number | null {
  return state === "unknown" && isAtMostOnce(request) ? null : request.ttl;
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

/** Each write is durable when its promise resolves, and is safe to repeat after a lost reply. */
export interface RecordStore {
  /** Takes the lease if the key is free, giving undefined. Otherwise gives the record, and writes nothing. */
  claim(attempt: Attempt): Promise<StoredRecord | undefined>;
  /** False when the attempt no longer owns the record. */
  renew(attempt: Attempt): Promise<boolean>;
  /** False when the attempt no longer owns the record. A release always gives true. */
  settle(attempt: Attempt, settlement: Settlement): Promise<boolean>;
  /** Deletes up to `limit` expired records, and counts them. */
  purge(limit: number): Promise<number>;
  /** Counts the records that have not expired, in order of scope. It reads them all. */
  summarize(): Promise<ScopeStatus[]>;
  inspect(id: string): Promise<InspectedRecord | undefined>;
  /** The number of unknown outcomes in each namespace that has any. */
  countUnknown(): Promise<Map<string, number>>;
  /** A page of unknown outcomes, in order of id. */
  listUnknown(filter: UnknownFilter, afterId: string | undefined, limit: number): Promise<InspectedRecord[]>;
  /** Settles the record only if that attempt is still unknown, and shuts its owner out. */
  reconcile(id: string, owner: string, settlement: Settlement, ttl: number | null): Promise<boolean>;
  /** Absent where the store has no transactions. */
  readonly transactional?: TransactionalRecords;
}

/** A result that waits for a two-phase decision. */
export interface Stake {
  readonly coordinator: string;
  readonly policy: string;
  readonly transactionId: string;
  readonly tenant: string | undefined;
  readonly timeout: number;
}

export interface TransactionalRecords {
  readonly database: Database;
  /** Claims a key for as long as the transaction that runs this statement lasts. */
  joinedClaim(attempt: Attempt, idleLimit: number): Statement;
  /** The answer to `joinedClaim`, as `claim` gives it. */
  readJoinedClaim(reply: Reply): StoredRecord | undefined;
  /** Writes the record of a joined claim. It fails if the claim was lost. */
  joinedSettle(attempt: Attempt, settlement: Settlement): Statement;
  /** Stores the result, and holds the key until the attempt or `settleStake` ends it. False if the lease is lost. */
  stake(attempt: Attempt, payload: Content | null, stake: Stake): Promise<boolean>;
  listStakes(coordinator: string): Promise<(Stake & { readonly age: number })[]>;
  settleStake(transactionId: string, isCommitted: boolean): Promise<void>;
}
