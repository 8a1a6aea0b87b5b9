import type { Attempt, RecordStore, Settlement, StoredRecord } from "../records/store.js";
import type { Connection, Driver } from "../transactions/driver.js";

/** Where records are kept: what `postgres()`, `embedded()` and `memory()` return. Its members are for the runtime. */
export interface Store {
  /** Connects, and creates, upgrades or verifies the schema. */
  openRecords(schema: SchemaSettings): Promise<OpenStore>;
  /** Closes what was opened. The store can be opened again. */
  close(): Promise<void>;
}

/** A store that also runs transactions: what `postgres()` and `embedded()` return. Its members are for the runtime. */
export interface Database extends Store, Driver {}

export interface SchemaSettings {
  readonly name: string;
  readonly migrate: boolean;
}

export interface OpenStore extends RecordStore {
  /** Joined completion needs it. */
  readonly joined?: JoinedRecords;
}

/** Writes records in the application's transactions. */
export interface JoinedRecords {
  /** The database in whose transactions it can. */
  readonly database: Driver;
  /** As a store's `claim`, but the claim lasts as long as the transaction, or its open savepoint. It may begin that. */
  claim(connection: Connection, attempt: Attempt): Promise<StoredRecord | undefined>;
  /** Has the record written by the time of the commit, which fails if the claim was lost. */
  settle(connection: Connection, attempt: Attempt, settlement: Settlement): Promise<void> | void;
}
