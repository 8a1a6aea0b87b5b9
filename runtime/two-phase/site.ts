import type { TransactionalRecords } from "../records/store.js";
import type { Database } from "../transactions/database.js";
import type { Label } from "./label.js";
import { finishPrepared, listPrepared } from "./prepared.js";

/** A database in which something can wait for a decision: a participant, or the store. */
export interface Site {
  /** Undefined for the store. */
  readonly participant: string | undefined;
  /**
   * How a decision names the site. It includes the database's id, so that a process which gives the same name to
   * another database cannot confirm, and later drop, a decision that this one still needs.
   */
  readonly tag: string;
  readonly database: Database;
  list(): Promise<Waiting[]>;
}

/** A prepared branch, or a staked record. */
export interface Waiting extends Label {
  readonly site: Site;
  readonly age: number;
  finish(isCommitted: boolean): Promise<void>;
}

export function participantSite(coordinatorId: string, participant: string, database: Database, id: string): Site {
  const site: Site = {
    participant,
    tag: siteTag(participant, id),
    database,
    list: async () =>
      (await listPrepared(coordinatorId, database)).map((branch) => ({
        ...branch,
        site,
        finish: (isCommitted) => finishPrepared(database, branch.name, isCommitted),
      })),
  };
  return site;
}

export function storeSite(coordinatorId: string, records: TransactionalRecords, id: string): Site {
  const site: Site = {
    participant: undefined,
    tag: siteTag("", id),
    database: records.database,
    list: async () =>
      (await records.listStakes(coordinatorId)).map((stake) => ({
        ...stake,
        site,
        finish: (isCommitted) => records.settleStake(stake.transactionId, isCommitted),
      })),
  };
  return site;
}

function siteTag(name: string, databaseId: string): string {
  return `${name}@${databaseId.slice(0, 8)}`;
}
