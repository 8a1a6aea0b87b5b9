import type { SchemaSettings } from "../operations/store.js";
import type { Transaction } from "../transactions/transaction.js";
import type { Label } from "./label.js";

/** What a driver adds so that its databases can be coordinators and participants. */
export interface TwoPhaseDriver {
  /** Connects, and creates, upgrades or verifies the schema. */
  openTwoPhase(schema: SchemaSettings): Promise<TwoPhaseDatabase>;
}

export interface TwoPhaseDatabase {
  /** As its driver's. */
  readonly identity: string;
  /** Survives restarts and failovers, and differs even from that of a copy. */
  readonly lastingId: string;
  /** Whether no other process can open the database. */
  readonly isExclusive: boolean;
  /** Why it cannot be a participant, if so. It completes a sentence about the database. */
  readonly participantFault: string | undefined;
  /** The same object for databases that share their connections. */
  readonly pool: object;
  readonly poolSize: number;
  readonly decisions: DecisionLog;
  /** Sends nothing yet. */
  branch(transaction: Transaction, options: BranchOptions): Branch;
  /** Its prepared transactions whose names start with `prefix`. */
  listPrepared(prefix: string): Promise<{ readonly name: string; readonly age: number }[]>;
  /** Applies a decision to one of them. The owner and any number of recoveries may do so at once. */
  finishPrepared(name: string, isCommitted: boolean): Promise<void>;
}

export interface BranchOptions {
  readonly participant: string;
  /** The name to prepare it under, which needs no escaping. */
  readonly name: string;
  readonly lockTimeout: number;
  readonly timeout: number;
  /** Called if its connection ends. */
  onLoss(cause: Error): void;
}

/** One participant's part in a resource transaction. It begins with the first statement that is sent. */
export interface Branch {
  readonly participant: string;
  /** Whether it has begun, or is about to. */
  readonly isTouched: boolean;
  /** This and the next two lock the resource, even an absent one. */
  read(id: string): Promise<string | undefined>;
  write(resource: Resource): Promise<void>;
  delete(id: string): Promise<void>;
  /** Resolves only if the participant has truly prepared. */
  prepare(): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** Gives its connection back, and leaves what it has prepared to recovery. */
  release(): void;
  interrupt(reason: Error): void;
}

export interface Resource {
  readonly id: string;
  readonly tenant: string | undefined;
  readonly key: string;
  readonly value: string;
}

/** The coordinator's decisions. Commit and abort race to write a transaction's, and it never changes. */
export interface DecisionLog {
  /** Records the proposal unless there is a decision already. Once that is durable, it says whether it is to commit. */
  decide(proposal: Proposal): Promise<boolean>;
  /** For showing only: what it gives may not have reached a standby yet. */
  read(ids: readonly string[]): Promise<Decision[]>;
  /** The commits that `site` may not have finished. */
  unconfirmed(policy: string, site: string): Promise<Decision[]>;
  /** The coordinator's time, in a form that only `tidy` need understand. */
  clock(): Promise<string>;
  /**
   * Confirms the commits that were decided before `scannedAt`, and of which the `reached` sites then held nothing. It
   * drops those confirmed over a week ago, and says whether there is more to do.
   */
  tidy(policy: string, scannedAt: string, reached: readonly string[], pending: readonly string[]): Promise<boolean>;
}

export interface Proposal extends Omit<Label, "timeout"> {
  /** `abort` comes from the owner, which will not go on to commit. `presumed-abort` comes from recovery. */
  readonly verdict: "commit" | "abort" | "presumed-abort";
  /** Set unless this is the owner's first proposal. */
  readonly mayBeDecided?: boolean;
  /** The tags of those that must confirm a commit. */
  readonly sites: readonly string[];
}

export interface Decision extends Omit<Label, "timeout"> {
  readonly isCommitted: boolean;
}
