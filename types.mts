// biome-ignore lint/suspicious/noTsIgnore: in this form it reaches the declarations, where Kysely may not be installed
/** @ts-ignore */
import type { Kysely } from "kysely";
import type { KeyValueContext } from "./runtime/two-phase/resource-context.js";

export type { Kysely };

/** What the body of a `@ResourceTransaction` works through. */
export interface ResourceContext extends KeyValueContext {
  /** Kysely on the transaction's connection to a participant, for the application's own tables there. */
  connection<DB>(participant: string): Kysely<DB>;
}
