import type { Capabilities } from "../capabilities.js";
import type { Attempt, Records } from "../contract.js";

/** A capability, or that the store can be open twice at once. */
export type Need = keyof Capabilities | "secondHandle";

/** An open store, which may hold the records of earlier cases. */
export interface Subject extends Capabilities {
  readonly records: Records;
  /** The second handle where there is one, and otherwise `records`. */
  readonly rival: Records;
  /** No record has it yet. */
  readonly id: string;
  /** Claims a record, by default `id`, which must be free. */
  claimed(changes?: object, id?: string): Promise<Attempt>;
  /** The state in which a new claim finds a record, by default `id`, or "free" if it takes it. */
  seen(changes?: object, id?: string): Promise<string>;
}

export interface Rule {
  readonly name: string;
  readonly needs?: readonly Need[];
  check(subject: Subject): Promise<void>;
}
