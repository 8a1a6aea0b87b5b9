import { backoff, sleep } from "../support/time.js";
import type { Database, Statement } from "../transactions/database.js";
import { sqlState } from "../transactions/sql-state.js";
import { type Label, namePrefix, parsePreparedName } from "./label.js";

const ALREADY_FINISHED = "42704";
const BEING_FINISHED = "55000";
const MAX_BUSY_RETRIES = 15;

interface PreparedBranch extends Label {
  readonly name: string;
  readonly age: number;
}

/** The name is the runtime's own, or has passed `parsePreparedName`, so it needs no escaping. */
export function finishing(name: string, isCommitted: boolean): Statement {
  return { text: `${isCommitted ? "commit" : "rollback"} prepared '${name}'`, isStandalone: true };
}

/** Applies a decision to one branch. The owner and any number of recoveries may do so at once. */
export async function finishPrepared(database: Database, name: string, isCommitted: boolean): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      await database.execute(finishing(name, isCommitted));
      return;
    } catch (error) {
      const state = sqlState((error as Error).cause);
      if (state === ALREADY_FINISHED) return;
      if (state !== BEING_FINISHED || attempt === MAX_BUSY_RETRIES) throw error;
    }
    await sleep(backoff(attempt));
  }
}

/** This coordinator's prepared transactions in one participant. The view lists those of the whole cluster. */
export async function listPrepared(coordinatorId: string, database: Database): Promise<PreparedBranch[]> {
  const { rows } = await database.execute({
    text: `select gid, extract(epoch from clock_timestamp() - prepared) * 1000 from pg_prepared_xacts
           where database = current_database() and starts_with(gid, $1)`,
    values: [namePrefix(coordinatorId)],
  });
  return rows.flatMap(([gid, age]) => {
    const name = String(gid);
    const label = parsePreparedName(name);
    return label ? [{ ...label, name, age: Number(age) }] : [];
  });
}
