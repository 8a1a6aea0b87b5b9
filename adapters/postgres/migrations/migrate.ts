import { ConfigurationError, OncewardError, StoreUnavailableError } from "../../../runtime/errors.js";
import type { SchemaSettings } from "../../../runtime/operations/store.js";
import { sleep } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Server } from "../connection/server.js";
import { quoteSchema } from "../sql/schema-name.js";
import { isRefusal, LOCK_NOT_AVAILABLE, sqlState } from "../sql/sql-state.js";
import { BEGIN_READ_COMMITTED, type Reply, type Statement } from "../sql/statements.js";
import { assertNotDistributed } from "./distributed-tables.js";
import { MIGRATIONS, type Migration, migrationSql } from "./index.js";
import { missingInstallation, reinstall } from "./reinstall.js";

const MAX_ATTEMPTS = 10;
/** Lets the statements that queued behind an attempt through. */
const PAUSE_MS = 750;

type Send = (statement: Statement) => Promise<Reply | undefined>;

/** Brings the schema to this release's version, or only verifies that it is there. Processes may do so at once. */
export async function migrate(
  server: Server,
  { name, migrate: mayChange }: SchemaSettings,
  migrations = MIGRATIONS,
): Promise<void> {
  try {
    // Read first, so that a current schema needs no lock and no DDL rights.
    const version = await readVersion((statement) => server.execute(statement), name);
    if (version === undefined || version < migrations.length) {
      if (!mayChange) throw notCurrent(name, version, migrations.length);
      await upgradePatiently(server, name, migrations);
    }
    await assertNotDistributed(server, name, migrations);
  } catch (error) {
    if (error instanceof ConfigurationError) throw error;
    const cause = error instanceof OncewardError ? error.cause : error;
    const message = `The schema "${name}" could not be set up: ${messageOf(cause)}.`;
    if (isRefusal(cause)) throw new ConfigurationError([message], { cause });
    throw error instanceof OncewardError ? error : new StoreUnavailableError(message, { cause });
  }
}

function notCurrent(name: string, version: number | undefined, needed: number): ConfigurationError {
  if (version === undefined) return missingInstallation(name, "`migrate` is false");
  return new ConfigurationError([
    `The schema "${name}" is at version ${version}, but this release needs ${needed} and \`migrate\` is ` +
      "false. Run `onceward migrate`, or apply what `onceward migrate --sql` prints.",
  ]);
}

async function upgradePatiently(server: Server, name: string, migrations: readonly Migration[]): Promise<void> {
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    try {
      return await upgrade(server, name, migrations);
    } catch (error) {
      if (sqlState(error) !== LOCK_NOT_AVAILABLE) throw error;
    }
  }
  throw new StoreUnavailableError(
    `The schema "${name}" could not be upgraded, because another transaction keeps its tables in use. Nothing was ` +
      "changed. End that transaction, or a running pg_dump, and start again.",
  );
}

async function upgrade(server: Server, name: string, migrations: readonly Migration[]): Promise<void> {
  const { session } = await server.begin([BEGIN_READ_COMMITTED]);
  try {
    await session.send([
      { text: "set local synchronous_commit = on" },
      { text: "select pg_advisory_xact_lock(hashtextextended($1, 0))", values: [`onceward migrate ${name}`] },
      // An error then frees the locks on tables at once, but not the one above.
      { text: "savepoint migration" },
    ]);
    const send: Send = async (statement) => (await session.send([statement]))[0];
    // Another process may have done the work while this one waited for the lock.
    let version = await readVersion(send, name);
    if (version === undefined) {
      await reinstall(session, name);
      version = await readVersion(send, name);
    }
    if (version === undefined) throw missingInstallation(name, "this role cannot see it");
    await session.client.query(`${migrationSql(name, version, migrations)}\ncommit`);
    session.release();
  } catch (error) {
    // Under the lock, since otherwise other processes that want to migrate would fill the pause.
    if (sqlState(error) === LOCK_NOT_AVAILABLE) await sleep(PAUSE_MS);
    session.discard(error as Error);
    throw error;
  }
}

/** Gives 0 where there is no schema, and undefined where it has its tables but not its row in `installation`. */
async function readVersion(send: Send, name: string): Promise<number | undefined> {
  // A query, not to_regclass: that reads a cache, which waiting for an advisory lock does not refresh.
  const table = await send({
    text: "select from pg_tables where schemaname = $1 and tablename = 'installation'",
    values: [name],
  });
  if (table?.rows.length === 0) return 0;
  // Naming is_only_row makes this fail on an application's own table of the same name.
  const installed = await send({
    text: `select version, to_jsonb(installation) ->> 'additions' from ${quoteSchema(name)}.installation where is_only_row`,
  });
  if (!installed?.rows[0]) return undefined;
  const [version, additions] = installed.rows[0].map(Number) as [number, number];
  if (version <= 1) return version + additions;
  throw new ConfigurationError([
    `The schema "${name}" is at version ${version}, in a form that this release does not know. Upgrade onceward.`,
  ]);
}
