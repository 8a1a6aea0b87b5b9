import type { Records } from "../records/records.js";
import type { Boundary } from "../transactions/boundary.js";
import type { Settings } from "./settings.js";
import type { OpenStore } from "./store.js";

/** All that a configured runtime's calls share. */
export interface Environment {
  readonly settings: Settings;
  readonly store: OpenStore;
  readonly records: Records;
  /** One for each `resourceTransactions` policy. */
  readonly coordinators: ReadonlyMap<string, { boundary(): Boundary }>;
  /** Every call enters the runtime here, so that `close` can turn new ones away and wait for the rest. */
  admit<Result>(action: (environment: Environment) => Promise<Result>): Promise<Result>;
}
