import { ConfigurationError } from "../../../runtime/errors.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Session } from "../connection/session.js";
import { quoteSchema } from "../sql/schema-name.js";
import { isRefusal, LOCK_NOT_AVAILABLE, sqlState } from "../sql/sql-state.js";

/** What `on conflict` gives for a table that lacks the key. */
const NO_SUCH_CONSTRAINT = "42P10";

/** The count of additions comes from its column's default. */
const insertRow = (name: string): string =>
  `insert into ${quoteSchema(name)}.installation (version) values (1) on conflict (is_only_row) do nothing`;

const lacksRow = (name: string): string =>
  `The schema "${name}" has no row in its table installation, as after a restore from \`pg_dump --schema-only\``;

export function missingInstallation(name: string, reason: string, cause?: unknown): ConfigurationError {
  const fix = `As its owner, run \`onceward migrate\`, or \`${insertRow(name)}\`.`;
  return new ConfigurationError([`${lacksRow(name)}, and ${reason}. ${fix}`], { cause });
}

/**
 * Gives a schema that has lost its data a new row, and so a new id. Recovery then leaves alone whatever was prepared
 * under the old one, as it must: without the decisions, it would roll back branches of committed transactions.
 */
export async function reinstall(session: Session, name: string): Promise<void> {
  const unconfirmed = `select from ${quoteSchema(name)}.decisions where verdict = 'commit' and confirmed_at is null limit 1`;
  const [decisions] = await session.send([{ text: unconfirmed }, { text: insertRow(name) }]).catch((cause) => {
    // A restore adds the keys after the data, which would then collide with a new row.
    if (sqlState(cause) === NO_SUCH_CONSTRAINT) {
      throw new ConfigurationError([`${lacksRow(name)}, and no keys yet. Let the restore finish.`], { cause });
    }
    if (!isRefusal(cause) || sqlState(cause) === LOCK_NOT_AVAILABLE) throw cause;
    throw missingInstallation(name, `it could not be added: ${messageOf(cause)}`, cause);
  });
  if (decisions?.rows.length === 0) return;
  throw new ConfigurationError([
    `The schema "${name}" has lost its row in the table installation, and has two-phase commits that may be ` +
      "unfinished. Recovery finds them by that row's id, so put the row back from a backup.",
  ]);
}
