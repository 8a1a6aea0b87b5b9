import type { Database, Isolation } from "./database.js";

export const NESTINGS = ["join", "savepoint", "new", "mandatory"] as const;

/** Inside an open transaction: share it, take a savepoint or start another. `"mandatory"` requires an open one. */
export type Nesting = (typeof NESTINGS)[number];

/** A `transactions` policy, checked and with its defaults. */
export interface TransactionPolicy {
  readonly name: string;
  readonly database: Database;
  /** Undefined leaves it to the server. */
  readonly isolation: Isolation | undefined;
  readonly readOnly: boolean;
  readonly timeout: number;
  readonly retries: number;
  readonly nesting: Nesting;
}
