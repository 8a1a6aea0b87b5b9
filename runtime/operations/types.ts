import type { Content } from "../codecs/content.js";
import type { Claim } from "../records/claim.js";
import type { Claimant } from "../records/claimant.js";
import type { Records } from "../records/records.js";
import type { RecordRequest, Settlement, StoredRecord } from "../records/store.js";
import type { Boundary } from "../transactions/boundary.js";
import type { Transaction } from "../transactions/transaction.js";
import type { BodyEnding, Facts, Guarantee } from "./facts.js";
import type { Run } from "./run.js";

export type ProtectedBody = (run: Run) => Promise<unknown>;

export type Ended = { readonly value: unknown } | { readonly error: unknown };

/** `@Idempotent` or `@Deduplicated` on one method. */
export interface Protection {
  readonly rules: Rules;
  readonly isJoined: boolean;
  /** Makes the key of one call from what its wrapper passed. */
  requestFor(input: unknown): RecordRequest;
}

/** What one annotation makes of its calls. */
export interface Rules {
  readonly guarantee: Guarantee;
  /** Whether `classify` can give `final-error`. */
  readonly hasFinalErrors?: boolean;
  classify(ended: Ended): BodyEnding;
  /** The payload of a result or a final error. Null where it cannot be kept. */
  encode(request: RecordRequest, ended: Ended): Content | null;
  /** The payload that tells an operator why an outcome is unknown. */
  explain?(request: RecordRequest, cause: unknown): Content | null;
  /** Gives, or throws, a duplicate's answer. */
  replay(request: RecordRequest, record: StoredRecord): unknown;
}

/** Where one call's record is written: by itself, or in a transaction. */
export interface Completion {
  readonly records: Records;
  readonly claimant: Claimant;
  /** Entered between the claim and the body. */
  readonly boundary?: Boundary;
  /** Inside a transaction: this call's entry among its keys, or the record of an earlier call there. */
  readonly reservation?: Reservation | Promise<Reservation>;
  /** Makes the record follow the commit of `transaction`, where it can. A rejection rolls that back. */
  beforeCommit?(claim: Claim, settlement: Settlement, transaction: Transaction): Promise<void> | undefined;
  /** Set where a final error must leave the boundary as a result, so that its record commits. */
  wrapFinalError?(error: unknown): unknown;
}

export type Reservation = { readonly key: KeyInUse } | { readonly record: StoredRecord };

/** A key that a call in a transaction is running, or has run without the result being public yet. */
export interface KeyInUse {
  /** Shows `record` to the transaction's later calls. */
  publish(record: StoredRecord): void;
  giveUp(): void;
}

/** A call whose body has ended. */
export interface Finished {
  readonly rules: Rules;
  readonly completion: Completion;
  readonly claim: Claim;
  readonly key: KeyInUse | undefined;
  readonly ended: Ended;
  readonly facts: Facts;
}
