import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import type {
  Identity,
  InspectedRecord,
  Inspection,
  ScopeStatus,
  Settlement,
  UnknownFilter,
} from "../../runtime/records/store.js";
import { isForgotten, observedState, settleRow } from "./rows.js";
import type { Row, Rows } from "./types.js";

export class MemoryInspection implements Inspection {
  readonly #rows: Rows;

  constructor(rows: Rows) {
    this.#rows = rows;
  }

  async summarize(): Promise<ScopeStatus[]> {
    const now = performance.now();
    const scopes = new Map<string, ScopeStatus>();
    for (const row of this.#rows.values()) {
      if (isForgotten(row, now)) continue;
      const { scope } = row;
      const state = observedState(row, now);
      const startedAt = dateOf(row.startedAt);
      const sum = scopes.get(scope) ?? {
        scope,
        running: 0,
        completed: 0,
        failed: 0,
        unknown: 0,
        oldest: startedAt,
        bytes: 0,
      };
      const oldest = new Date(Math.min(startedAt.getTime(), sum.oldest.getTime()));
      scopes.set(scope, {
        ...sum,
        [state]: sum[state] + 1,
        oldest,
        bytes: sum.bytes + Buffer.byteLength(row.payload ?? ""),
      });
    }
    return [...scopes.values()].sort((left, right) => (left.scope < right.scope ? -1 : 1));
  }

  async inspect(id: string): Promise<InspectedRecord | undefined> {
    const row = this.#rows.get(id);
    return row?.atMostOnce && !isForgotten(row, performance.now()) ? inspected(row, row.atMostOnce) : undefined;
  }

  async countUnknown(): Promise<Map<string, number>> {
    const counts = new Map<string, number>();
    for (const { state, namespace } of this.#atMostOnceRecords(0)) {
      if (state === "unknown") counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
    }
    return counts;
  }

  async listUnknown(
    { namespace, only, olderThan }: UnknownFilter,
    afterId = "",
    limit: number,
  ): Promise<InspectedRecord[]> {
    return this.#atMostOnceRecords(olderThan)
      .filter((record) => record.state === "unknown" && record.namespace === namespace && record.id > afterId)
      .filter((record) => !only || record.tenant === only.tenant)
      .sort((left, right) => (left.id < right.id ? -1 : 1))
      .slice(0, limit);
  }

  async reconcile(id: string, owner: string, settlement: Settlement, ttl: number | null): Promise<boolean> {
    const row = this.#rows.get(id);
    if (row?.owner !== owner || observedState(row, performance.now()) !== "unknown") return false;
    row.owner = randomUUID();
    settleRow(this.#rows, id, settlement, ttl);
    return true;
  }

  #atMostOnceRecords(olderThan: number): InspectedRecord[] {
    const latestStart = performance.now() - olderThan;
    return [...this.#rows.values()].flatMap((row) =>
      row.atMostOnce && row.startedAt <= latestStart ? inspected(row, row.atMostOnce) : [],
    );
  }
}

function inspected(row: Row, { id, space: namespace, tenant, scope, key }: Identity): InspectedRecord {
  const state = observedState(row, performance.now());
  const payload = state === "completed" ? null : row.payload;
  return { id, owner: row.owner, state, namespace, tenant, scope, key, startedAt: dateOf(row.startedAt), payload };
}

function dateOf(moment: number): Date {
  return new Date(performance.timeOrigin + moment);
}
