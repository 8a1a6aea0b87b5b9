import type { ResourcePolicy } from "../operations/settings.js";
import type { DecisionLog, TwoPhaseDatabase } from "./driver.js";
import type { ParticipantSite, Site } from "./site.js";

/** What the transactions of one policy share. */
export interface Protocol {
  readonly policy: ResourcePolicy;
  readonly policyTag: string;
  readonly coordinator: TwoPhaseDatabase;
  readonly log: DecisionLog;
  readonly participants: ReadonlyMap<string, ParticipantSite>;
  /** Absent where no record of the store can await a decision. */
  readonly store: Site | undefined;
}
