import type { TwoPhaseRecords } from "../records/store.js";
import type { TwoPhaseDatabase } from "./driver.js";
import { type Label, namePrefix, parsePreparedName } from "./label.js";

/** Where something can wait for a decision: a participant, or the store. */
export interface Site {
  /** Undefined for the store. */
  readonly participant: string | undefined;
  /**
   * How a decision names the site. It includes the database's id, so that a process which gives the same name to
   * another database cannot confirm, and later drop, a decision that this one still needs. A store whose records end
   * with the process has none, since no later process could confirm it.
   */
  readonly tag: string | undefined;
  readonly isExclusive: boolean;
  list(): Promise<Waiting[]>;
}

export interface ParticipantSite extends Site {
  readonly database: TwoPhaseDatabase;
}

/** A prepared branch, or a record that awaits the decision. */
export interface Waiting extends Label {
  readonly site: Site;
  readonly age: number;
  finish(isCommitted: boolean): Promise<void>;
}

export function participantSite(
  coordinatorId: string,
  participant: string,
  database: TwoPhaseDatabase,
): ParticipantSite {
  const site: ParticipantSite = {
    participant,
    tag: siteTag(participant, database.lastingId),
    isExclusive: database.isExclusive,
    database,
    list: async () =>
      (await database.listPrepared(namePrefix(coordinatorId))).flatMap(({ name, age }) => {
        const label = parsePreparedName(name);
        const finish = (isCommitted: boolean): Promise<void> => database.finishPrepared(name, isCommitted);
        return label ? [{ ...label, site, age, finish }] : [];
      }),
  };
  return site;
}

export async function storeSite(coordinatorId: string, records: TwoPhaseRecords): Promise<Site> {
  const id = await records.lastingId();
  const site: Site = {
    participant: undefined,
    tag: id && siteTag("", id),
    isExclusive: records.isExclusive,
    list: async () =>
      (await records.listAwaiting(coordinatorId)).map((awaiting) => ({
        ...awaiting,
        site,
        finish: (isCommitted) => records.applyDecision(awaiting.transactionId, isCommitted),
      })),
  };
  return site;
}

function siteTag(name: string, databaseId: string): string {
  return `${name}@${databaseId.slice(0, 8)}`;
}
