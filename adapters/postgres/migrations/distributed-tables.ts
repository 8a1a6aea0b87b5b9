import { ConfigurationError } from "../../../runtime/errors.js";
import type { Server } from "../connection/server.js";
import { quoteSchema } from "../sql/schema-name.js";
import type { Migration } from "./index.js";

const CREATED_TABLE = /create table (?:if not exists )?"[^"]+"\.(\w+)/g;

/** A claim counts on one server's locks, row ids and row counts, which Citus does not keep for a table that it manages. */
export async function assertNotDistributed(
  server: Server,
  name: string,
  migrations: readonly Migration[],
): Promise<void> {
  const catalog = await server.execute({ text: "select to_regclass('pg_catalog.pg_dist_partition')" });
  if (!catalog.rows[0]?.[0]) return;

  // The schema may also hold the application's tables.
  const schema = quoteSchema(name);
  const ownTables = migrations.flatMap((migration) =>
    [...migration(schema).matchAll(CREATED_TABLE)].map((found) => found[1]),
  );
  const { rows } = await server.execute({
    text: `select relname from pg_catalog.pg_dist_partition join pg_class on pg_class.oid = logicalrelid
           where relnamespace = $1::regnamespace and relname = any($2) order by relname`,
    values: [schema, `{${ownTables}}`],
  });
  const faults = rows.map(
    ([table]) =>
      `Citus manages the table ${schema}.${table}, so duplicates could run. Onceward's tables must be plain ones on ` +
      `the coordinator. Run \`select undistribute_table('${schema}.${table}')\`.`,
  );
  if (faults.length > 0) throw new ConfigurationError(faults);
}
