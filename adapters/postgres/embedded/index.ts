import { ConfigurationError } from "../../../runtime/errors.js";
import type { Database } from "../../../runtime/operations/store.js";
import { EmbeddedDatabase } from "./embedded-database.js";

/** What `embedded` takes. */
export interface EmbeddedOptions {
  /** The folder of the database's files. It is created if it is missing, and locked while it is open. */
  readonly dataDir: string;
}

/**
 * PostgreSQL inside this process, by way of the `@electric-sql/pglite` package. It is for one process, and runs one
 * transaction at a time. It survives a crash of the process, but promises nothing on power loss.
 *
 * @example
 * await configure({ store: embedded({ dataDir: "./data" }) });
 */
export function embedded(options: EmbeddedOptions): Database {
  const dataDir: unknown = options?.dataDir;
  if (typeof dataDir !== "string" || dataDir.trim() === "") {
    throw new ConfigurationError(["embedded() needs { dataDir }: the folder in which to keep its records."]);
  }
  return new EmbeddedDatabase(dataDir);
}
