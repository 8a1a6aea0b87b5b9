/** One of the runtime's own statements. A Buffer is sent in binary. */
export interface Statement {
  readonly text: string;
  readonly values?: readonly (string | Buffer | null)[];
  /** Set on a fixed text that most calls send, and whose plan does not depend on the size of a table. */
  readonly isFrequent?: true;
  /** Set on one that cannot run inside a transaction block. */
  readonly isStandalone?: true;
  /** Set on one that ends a transaction durably, and so must never be cancelled. */
  readonly commits?: true;
}

/** A statement's command tag and rows, as text, so that the application's type parsers play no part. */
export interface Reply {
  readonly tag: string;
  readonly rows: readonly (readonly (string | null)[])[];
  /** Set if the statement had been sent before, and its reply was lost. */
  readonly isRepeat?: true;
}

export const BEGIN_READ_COMMITTED: Statement = { text: "begin isolation level read committed", isFrequent: true };
export const COMMIT: Statement = { text: "commit", isFrequent: true, commits: true };
export const ROLLBACK: Statement = { text: "rollback", isFrequent: true };
