import { ConfigurationError, OncewardError, StoreUnavailableError } from "../../runtime/errors.js";
import type { SchemaSettings } from "../../runtime/records/store.js";
import { quoteSchema } from "../../runtime/sql/schema-name.js";
import { messageOf } from "../../runtime/support/warn.js";
import type { Database, Reply, Statement } from "../../runtime/transactions/database.js";
import { isRefusal } from "../../runtime/transactions/sql-state.js";
import { BEGIN_READ_COMMITTED } from "../../runtime/transactions/statements.js";
import { migrationSql, SCHEMA_VERSION } from "./migrations/index.js";

type Send = (statement: Statement) => Promise<Reply | undefined>;

/** Brings the schema to this release's version, or only verifies that it is there. Processes may do so at once. */
export async function migrate(database: Database, { name, migrate: mayChange }: SchemaSettings): Promise<void> {
  try {
    // Read first, so that a current schema needs no lock and no DDL rights.
    const version = await readVersion((statement) => database.execute(statement), name);
    if (version === SCHEMA_VERSION) return;
    if (!mayChange) {
      throw new ConfigurationError([
        `The schema "${name}" is at version ${version}, but this release needs ${SCHEMA_VERSION} and \`migrate\` is ` +
          "false. Run `onceward migrate`, or apply what `onceward migrate --sql` prints.",
      ]);
    }
    await upgrade(database, name);
  } catch (error) {
    const cause = error instanceof OncewardError ? error.cause : error;
    const message = `The schema "${name}" could not be set up: ${messageOf(cause)}.`;
    if (isRefusal(cause)) throw new ConfigurationError([message], { cause });
    throw error instanceof OncewardError ? error : new StoreUnavailableError(message, { cause });
  }
}

async function upgrade(database: Database, name: string): Promise<void> {
  const { session } = await database.begin([BEGIN_READ_COMMITTED]);
  try {
    await session.send([
      { text: "set local synchronous_commit = on" },
      { text: "select pg_advisory_xact_lock(hashtextextended($1, 0))", values: [`onceward migrate ${name}`] },
    ]);
    // Another process may have done the work while this one waited for the lock.
    const version = await readVersion(async (statement) => (await session.send([statement]))[0], name);
    await session.client.query(`${migrationSql(name, version)}\ncommit`);
    session.release();
  } catch (error) {
    session.discard(error as Error);
    throw error;
  }
}

async function readVersion(send: Send, name: string): Promise<number> {
  // A query, not to_regclass: that reads a cache, which waiting for an advisory lock does not refresh.
  const table = await send({
    text: "select from pg_tables where schemaname = $1 and tablename = 'installation'",
    values: [name],
  });
  if (table?.rows.length === 0) return 0;
  // Naming is_only_row makes this fail on an application's own table of the same name.
  const installed = await send({ text: `select version from ${quoteSchema(name)}.installation where is_only_row` });
  const version = Number(installed?.rows[0]?.[0]);
  if (version <= SCHEMA_VERSION) return version;
  throw new ConfigurationError([
    `The schema "${name}" is at version ${version}, but this release knows only up to ${SCHEMA_VERSION}. Upgrade onceward.`,
  ]);
}
