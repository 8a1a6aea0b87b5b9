import { match } from "node:assert/strict";
import { ConfigurationError, configure } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";

/** Stands in for the catalog in which Citus lists the tables that it manages. */
const CATALOG = `begin;
  set local allow_system_table_mods = on;
  create table pg_catalog.pg_dist_partition (logicalrelid regclass not null, partmethod "char" not null default 'h');
  commit`;

for (const schema of ["public", "My-App"]) {
  test(`a table of ours that Citus distributes is refused, and the application's are not (${schema})`, async () => {
    const connectionString = await freshDatabase();
    const start = (migrate: boolean) => configure({ store: postgres({ connectionString }), schema, migrate });
    const distribute = (table: string) => query(connectionString, "insert into pg_dist_partition values ($1)", [table]);
    await query(
      connectionString,
      `${CATALOG}; create table orders (); create schema mine; create table mine.records ()`,
    );
    for (const table of ["orders", "mine.records"]) await distribute(table);
    await (await start(true)).close();

    for (const table of ["records", "decisions", "resources", "installation"]) {
      await distribute(`"${schema}".${table}`);
      for (const migrate of [true, false]) {
        const { message } = await rejection(start(migrate), ConfigurationError);
        match(message, new RegExp(`Citus.*undistribute_table\\('"${schema}"\\.${table}'\\)`));
      }
    }
  });
}

test.run();
