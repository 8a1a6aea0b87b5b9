import { performance } from "node:perf_hooks";
import type { TwoPhaseRecords } from "../../runtime/records/store.js";
import { RELEASED } from "../../runtime/records/store-rules.js";
import { settleRow } from "./rows.js";
import type { Rows } from "./types.js";

export function memoryTwoPhase(rows: Rows): TwoPhaseRecords {
  return {
    isExclusive: true,
    lastingId: async () => undefined,

    async awaitDecision({ request, owner }, payload, decision) {
      const row = rows.get(request.identity.id);
      if (row?.owner !== owner || row.state !== "running") return false;
      row.awaited = { decision, payload, since: performance.now() };
      return true;
    },

    listAwaiting: async (coordinator) =>
      [...rows.values()].flatMap(({ awaited }) =>
        awaited?.decision.coordinator === coordinator
          ? { ...awaited.decision, age: performance.now() - awaited.since }
          : [],
      ),

    async applyDecision(transactionId, isCommitted) {
      for (const [id, { awaited, atMostOnce, ttl }] of rows) {
        if (awaited?.decision.transactionId !== transactionId) continue;
        if (isCommitted) settleRow(rows, id, { state: "completed", payload: awaited.payload }, ttl);
        else settleRow(rows, id, atMostOnce ? { state: "unknown", payload: null } : RELEASED, null);
      }
    },
  };
}
