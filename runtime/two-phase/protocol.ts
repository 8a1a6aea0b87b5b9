import type { ResourcePolicy } from "../lifecycle/settings.js";
import type { DecisionLog } from "./decision-log.js";
import type { Site } from "./site.js";

/** What the transactions of one policy share. */
export interface Protocol {
  readonly policy: ResourcePolicy;
  readonly policyTag: string;
  readonly coordinatorId: string;
  readonly quotedSchema: string;
  readonly log: DecisionLog;
  readonly participants: ReadonlyMap<string, Site>;
  /** Absent where the store has no transactions. */
  readonly store: Site | undefined;
}
