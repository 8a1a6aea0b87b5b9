import { backoff, sleep } from "../../../runtime/support/time.js";
import type { Server } from "../connection/server.js";
import { sqlState } from "../sql/sql-state.js";
import type { Statement } from "../sql/statements.js";

const ALREADY_FINISHED = "42704";
const BEING_FINISHED = "55000";
const MAX_BUSY_RETRIES = 15;

/** The name is the runtime's own, or has passed `parsePreparedName`, so it needs no escaping. */
export function finishing(name: string, isCommitted: boolean): Statement {
  return { text: `${isCommitted ? "commit" : "rollback"} prepared '${name}'`, isStandalone: true, commits: true };
}

export async function finishPrepared(server: Server, name: string, isCommitted: boolean): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      await server.execute(finishing(name, isCommitted));
      return;
    } catch (error) {
      const state = sqlState((error as Error).cause);
      if (state === ALREADY_FINISHED) return;
      if (state !== BEING_FINISHED || attempt === MAX_BUSY_RETRIES) throw error;
    }
    await sleep(backoff(attempt));
  }
}

/** The view lists those of the whole cluster. */
export async function listPrepared(server: Server, prefix: string): Promise<{ name: string; age: number }[]> {
  const { rows } = await server.execute({
    text: `select gid, extract(epoch from clock_timestamp() - prepared) * 1000 from pg_prepared_xacts
           where database = current_database() and starts_with(gid, $1)`,
    values: [prefix],
  });
  return rows.map(([name, age]) => ({ name: String(name), age: Number(age) }));
}
