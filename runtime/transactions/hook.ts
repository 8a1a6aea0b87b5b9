/** How anything outside a transaction takes part in it: a record, a callback, a response. See `Frame.enlist`. */
export interface Hook {
  /** The last step before the commit. If it rejects, the transaction rolls back. All hooks take it at once. */
  beforeCommit?(commit: Commit): Promise<void> | undefined;
  /** Runs once the transaction has ended, or the hook's savepoint has rolled back. It must not reject. */
  afterEnd?(ending: Ending): Promise<void> | void;
  /** Callbacks run one at a time, in order, after all other hooks. A savepoint that rolls back drops its own. */
  readonly isCallback?: true;
}

export interface Commit {
  /** Whether the commit could change anything. */
  readonly mayHaveWritten: boolean;
}

export type Outcome = "committed" | "rolled-back" | "unknown";

export interface Ending {
  readonly outcome: Outcome;
  readonly cause?: unknown;
}
