import { performance } from "node:perf_hooks";
import type { Attempt, RecordStore, Settlement, StoredRecord } from "../../runtime/records/store.js";
import { isAtMostOnce, retentionOf } from "../../runtime/records/store-rules.js";
import { hasLapsed, isForgotten, observedState, settleRow } from "./rows.js";
import type { Row, Rows } from "./types.js";

export function memoryRecords(rows: Rows): RecordStore {
  function owned({ request, owner }: Attempt): Row | undefined {
    const row = rows.get(request.identity.id);
    return row?.owner === owner ? row : undefined;
  }

  async function claim({ request, owner }: Attempt): Promise<StoredRecord | undefined> {
    const now = performance.now();
    const { identity, fingerprint, ttl } = request;
    const row = rows.get(identity.id);
    const mayTakeOver = row && !row.atMostOnce && hasLapsed(row, now) && row.fingerprint === fingerprint;
    if (row && !mayTakeOver && !isForgotten(row, now)) {
      if (row.owner === owner && row.state === "running") return undefined;
      const state = observedState(row, now);
      return { state, fingerprint: row.fingerprint, payload: state === "unknown" ? null : row.payload };
    }
    const { scope } = identity;
    const atMostOnce = isAtMostOnce(request) ? identity : undefined;
    const expiresAt = now + request.lease;
    rows.set(identity.id, {
      scope,
      atMostOnce,
      fingerprint,
      ttl,
      startedAt: now,
      owner,
      state: "running",
      payload: null,
      expiresAt,
    });
    return undefined;
  }

  async function renew(attempt: Attempt): Promise<boolean> {
    const row = owned(attempt);
    if (row?.state === "running") row.expiresAt = performance.now() + attempt.request.lease;
    return row?.state === "running";
  }

  async function settle(attempt: Attempt, settlement: Settlement): Promise<boolean> {
    const row = owned(attempt);
    const isRelease = settlement.state === "released";
    if (row && (!isRelease || row.state === "running")) {
      settleRow(rows, attempt.request.identity.id, settlement, retentionOf(attempt.request, settlement));
    }
    return isRelease || row !== undefined;
  }

  async function purge(limit: number): Promise<number> {
    const now = performance.now();
    let purged = 0;
    for (const [id, row] of rows) {
      if (purged === limit) break;
      if (isForgotten(row, now) && rows.delete(id)) purged++;
    }
    return purged;
  }

  return {
    claim,
    renew,
    settle,
    purge,
    writesAtOnce: true,
    get inspection() {
      return new (require("./inspection.js") as typeof import("./inspection.js")).MemoryInspection(rows);
    },
    get twoPhase() {
      return (require("./two-phase.js") as typeof import("./two-phase.js")).memoryTwoPhase(rows);
    },
  };
}
