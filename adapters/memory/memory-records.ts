import { performance } from "node:perf_hooks";
import type { Content } from "../../runtime/codecs/content.js";
import type { Identity } from "../../runtime/records/identity.js";
import { ownerToken } from "../../runtime/records/owner-token.js";
import {
  type Attempt,
  type InspectedRecord,
  isAtMostOnce,
  type RecordRequest,
  type RecordStore,
  retentionOf,
  type ScopeStatus,
  type Settlement,
  type StoredRecord,
  type UnknownFilter,
} from "../../runtime/records/store.js";

/** It keeps what a row in PostgreSQL does. Times are on the monotonic clock, which stands for the database's. */
interface Row {
  readonly scope: string;
  /** The identity of an at-most-once record, which an operator may need to find. */
  readonly atMostOnce: Identity | undefined;
  readonly fingerprint: string | null;
  readonly ttl: number | null;
  readonly startedAt: number;
  owner: string;
  state: StoredRecord["state"];
  payload: Content | null;
  expiresAt: number;
}

export class MemoryRecords implements RecordStore {
  readonly #rows = new Map<string, Row>();

  async claim({ request, owner }: Attempt): Promise<StoredRecord | undefined> {
    const now = performance.now();
    const { identity, fingerprint, ttl } = request;
    const row = this.#rows.get(identity.id);
    if (row && !isReplaceable(row, request, now)) {
      if (row.owner === owner && row.state === "running") return undefined;
      const state = observedState(row, now);
      return { state, fingerprint: row.fingerprint, payload: state === "unknown" ? null : row.payload };
    }
    this.#rows.set(identity.id, {
      scope: identity.scope,
      atMostOnce: isAtMostOnce(request) ? identity : undefined,
      fingerprint,
      ttl,
      startedAt: now,
      owner,
      state: "running",
      payload: null,
      expiresAt: now + request.lease,
    });
    return undefined;
  }

  async renew(attempt: Attempt): Promise<boolean> {
    const row = this.#owned(attempt);
    if (row?.state !== "running") return false;
    row.expiresAt = performance.now() + attempt.request.lease;
    return true;
  }

  async settle(attempt: Attempt, settlement: Settlement): Promise<boolean> {
    const row = this.#owned(attempt);
    const isRelease = settlement.state === "released";
    if (row && (!isRelease || row.state === "running")) {
      this.#write(attempt.request.identity.id, row, settlement, retentionOf(attempt.request, settlement));
    }
    return isRelease || row !== undefined;
  }

  async purge(limit: number): Promise<number> {
    const now = performance.now();
    let purged = 0;
    for (const [id, row] of this.#rows) {
      if (purged === limit) break;
      if (isForgotten(row, now) && this.#rows.delete(id)) purged++;
    }
    return purged;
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
    row.owner = ownerToken();
    this.#write(id, row, settlement, ttl);
    return true;
  }

  #owned({ request, owner }: Attempt): Row | undefined {
    const row = this.#rows.get(request.identity.id);
    return row?.owner === owner ? row : undefined;
  }

  #atMostOnceRecords(olderThan: number): InspectedRecord[] {
    const latestStart = performance.now() - olderThan;
    return [...this.#rows.values()].flatMap((row) =>
      row.atMostOnce && row.startedAt <= latestStart ? inspected(row, row.atMostOnce) : [],
    );
  }

  #write(id: string, row: Row, { state, payload }: Settlement, ttl: number | null): void {
    if (state === "released") {
      this.#rows.delete(id);
      return;
    }
    row.state = state;
    row.payload = payload;
    row.expiresAt = performance.now() + (ttl ?? Number.POSITIVE_INFINITY);
  }
}

function observedState({ state, atMostOnce, expiresAt }: Row, now: number): StoredRecord["state"] {
  return state === "running" && atMostOnce && expiresAt <= now ? "unknown" : state;
}

/** A lease that ran out is kept for its ttl too, so that a slow owner can still complete it. */
function isForgotten({ state, atMostOnce, ttl, expiresAt }: Row, now: number): boolean {
  if (state !== "running") return expiresAt <= now;
  return !atMostOnce && expiresAt + (ttl ?? Number.POSITIVE_INFINITY) <= now;
}

function isReplaceable(row: Row, wanted: RecordRequest, now: number): boolean {
  if (row.expiresAt > now) return false;
  return isForgotten(row, now) || (!row.atMostOnce && row.fingerprint === wanted.fingerprint);
}

function inspected(row: Row, { id, space: namespace, tenant, scope, key }: Identity): InspectedRecord {
  const state = observedState(row, performance.now());
  const payload = state === "completed" ? null : row.payload;
  return { id, owner: row.owner, state, namespace, tenant, scope, key, startedAt: dateOf(row.startedAt), payload };
}

function dateOf(moment: number): Date {
  return new Date(performance.timeOrigin + moment);
}
