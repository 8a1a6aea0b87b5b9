import { quoteSchema } from "../../../runtime/sql/schema-name.js";
import { version1 } from "./0001/index.js";

/** Forward only. One that has been released never changes: a change to a table or a function is a new migration. */
const MIGRATIONS: readonly ((quotedSchema: string) => string)[] = [version1];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** The SQL that takes a schema from `version`, 0 for none, to the current one. It must run in one transaction. */
export function migrationSql(name: string, version: number): string {
  const schema = quoteSchema(name);
  return MIGRATIONS.slice(version)
    .map(
      (migration, index) =>
        `${migration(schema)}\n\nupdate ${schema}.installation set version = ${version + index + 1};`,
    )
    .join("\n\n");
}
