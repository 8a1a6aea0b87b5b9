import type { Claim } from "./claim.js";
import type { Attempt, StoredRecord } from "./store.js";

/** One way to ask the store for a key. */
export interface Claimant<Kind extends Claim = Claim> {
  claim(attempt: Attempt): Promise<Kind | StoredRecord>;
  /** Whether one caller's claim can answer its duplicates. One made inside an open transaction cannot. */
  readonly isShareable: boolean;
  /** Set if each claim takes a connection, which already bounds how many results are in memory. */
  readonly isBoundedByPool?: true;
}
