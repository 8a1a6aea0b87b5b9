import { quoteSchema } from "../sql/schema-name.js";
import { version1 } from "./0001.js";

/** Gives the SQL for a schema's quoted name. */
export type Migration = (schema: string) => string;

/**
 * One that has been released never changes. Each after the first only adds, so that every release can use a schema
 * that a later one has upgraded. They are counted in `additions`, since 0.1.0 refuses any `version` but 1.
 */
export const MIGRATIONS: readonly Migration[] = [version1];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** Every statement on a table queues behind a migration that waits for its lock. */
const LOCK_TIMEOUT_MS = 250;

/** The SQL that takes a schema from `version`, 0 for none, to the current one. It must run in one transaction. */
export function migrationSql(name: string, version: number, migrations = MIGRATIONS): string {
  const schema = quoteSchema(name);
  const [first, ...additions] = migrations.map((migration) => migration(schema));
  const pending = additions.slice(Math.max(version - 1, 0));
  const steps = version === 0 ? [first, `update ${schema}.installation set version = 1;`] : [];
  if (pending.length > 0) {
    steps.push(
      `set local lock_timeout = ${LOCK_TIMEOUT_MS};`,
      `alter table ${schema}.installation add column if not exists additions integer not null default 0;`,
      ...pending,
      `update ${schema}.installation set additions = ${additions.length};`,
      // A dump of the schema alone keeps this, though it loses the row.
      `alter table ${schema}.installation alter column additions set default ${additions.length};`,
    );
  }
  return steps.join("\n\n");
}
