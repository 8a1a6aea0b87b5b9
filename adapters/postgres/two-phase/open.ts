import type { TwoPhaseDatabase } from "../../../runtime/two-phase/driver.js";
import { lastingId } from "../connection/lasting-id.js";
import type { Server } from "../connection/server.js";
import { PostgresBranch } from "./branch.js";
import { DecisionTable } from "./decision-log.js";
import { finishPrepared, listPrepared } from "./prepared.js";

const CANNOT_PREPARE = "has max_prepared_transactions = 0. Set it to the server's max_connections, and restart.";

export async function openTwoPhase(server: Server, quotedSchema: string): Promise<TwoPhaseDatabase> {
  const { rows } = await server.execute({ text: "select current_setting('max_prepared_transactions')" });
  return {
    identity: server.identity,
    lastingId: await lastingId(server, quotedSchema),
    isExclusive: server.isSingleSession,
    participantFault: rows[0]?.[0] === "0" ? CANNOT_PREPARE : undefined,
    pool: server.pool,
    poolSize: server.pool.options.max,
    decisions: new DecisionTable(server, quotedSchema),
    branch: (transaction, options) => new PostgresBranch(transaction, server, quotedSchema, options),
    listPrepared: (prefix) => listPrepared(server, prefix),
    finishPrepared: (name, isCommitted) => finishPrepared(server, name, isCommitted),
  };
}
