import { randomUUID } from "node:crypto";
import {
  type Attempt,
  type InspectedRecord,
  type RecordStore,
  retentionOf,
  type ScopeStatus,
  type Settlement,
  type StoredRecord,
  UNSEEN_CLAIM,
  type UnknownFilter,
} from "../../records/store.js";
import { bytesArray, plainArray } from "../../sql/arrays.js";
import { Batcher } from "../../sql/batcher.js";
import { quoteSchema } from "../../sql/schema-name.js";
import type { Database, Reply, Statement } from "../../transactions/database.js";
import { descriptions, fingerprints, ids, leases, owners, toStoredRecord } from "./columns.js";
import { Inspection } from "./inspection.js";
import { WITHHELD } from "./migrations/0001/claim.js";
import { PostgresTransactionalRecords } from "./postgres-transactional-records.js";

const TOO_LARGE: StoredRecord = { ...UNSEEN_CLAIM };

interface Completion extends Attempt {
  readonly settlement: Settlement;
}

/** Each kind of write has its own queue and lanes, so that a flood of claims cannot hold up a heartbeat. */
export class PostgresRecords implements RecordStore {
  readonly transactional: PostgresTransactionalRecords;
  readonly #database: Database;
  readonly #schema: string;
  readonly #inspection: Inspection;
  readonly #claims = new Batcher({ lanes: 2, run: (attempts: Attempt[]) => this.#claimAll(attempts) });
  /** A batch of large results could outlast the wait for its reply, and fail the small ones with it. */
  readonly #largeReplays = new Batcher({
    lanes: 1,
    run: (attempts: Attempt[]) => this.#claimAll(attempts),
    bytes: () => Number.POSITIVE_INFINITY,
  });
  readonly #renewals = new Batcher({ lanes: 1, run: (attempts: Attempt[]) => this.#renewAll(attempts) });
  readonly #releases = new Batcher({ lanes: 1, run: (attempts: Attempt[]) => this.#releaseAll(attempts) });
  readonly #completions = new Batcher({
    lanes: 2,
    run: (completions: Completion[]) => this.#completeAll(completions),
    bytes: ({ settlement }) => settlement.payload?.length ?? 0,
  });

  constructor(database: Database, schemaName: string) {
    this.#database = database;
    this.#schema = quoteSchema(schemaName);
    this.#inspection = new Inspection(database, this.#schema);
    this.transactional = new PostgresTransactionalRecords(database, this.#schema);
  }

  async claim(attempt: Attempt): Promise<StoredRecord | undefined> {
    let answer = await this.#claims.add(attempt);
    // The record changed under the statement. A second look usually finds it settled, or at least shows it.
    if (answer === UNSEEN_CLAIM) answer = await this.#claims.add(attempt);
    return answer === TOO_LARGE ? await this.#largeReplays.add(attempt) : answer;
  }

  renew(attempt: Attempt): Promise<boolean> {
    return this.#renewals.add(attempt);
  }

  settle(attempt: Attempt, settlement: Settlement): Promise<boolean> {
    if (settlement.state === "released") return this.#releases.add(attempt);
    return this.#completions.add({ request: attempt.request, owner: attempt.owner, settlement });
  }

  async purge(limit: number): Promise<number> {
    return Number((await this.#call("purge($1)", [String(limit)]))[0]?.[0]);
  }

  summarize(): Promise<ScopeStatus[]> {
    return this.#inspection.summarize();
  }

  countUnknown(): Promise<Map<string, number>> {
    return this.#inspection.countUnknown();
  }

  inspect(id: string): Promise<InspectedRecord | undefined> {
    return this.#inspection.inspect(id);
  }

  listUnknown(filter: UnknownFilter, afterId: string | undefined, limit: number): Promise<InspectedRecord[]> {
    return this.#inspection.listUnknown(filter, afterId, limit);
  }

  async reconcile(id: string, owner: string, { state, payload }: Settlement, ttl: number | null): Promise<boolean> {
    const values = [id, owner, randomUUID(), state, ttl === null ? null : String(ttl), payload];
    return (await this.#call("reconcile($1, $2, $3, $4, $5, $6)", values))[0]?.[0] === "t";
  }

  async #claimAll(attempts: Attempt[]): Promise<(StoredRecord | undefined)[]> {
    const ttls = plainArray(attempts, ({ request }) => request.ttl);
    const values = [
      ids(attempts),
      fingerprints(attempts),
      owners(attempts),
      leases(attempts),
      ttls,
      ...descriptions(attempts),
    ];
    const rows = await this.#call("claim($1, $2, $3, $4, $5, $6, $7, $8, $9)", values);
    const rowsById = new Map(rows.map((row) => [row[0], row]));
    return attempts.map((attempt) => {
      const row = rowsById.get(attempt.request.identity.id);
      if (!row) return UNSEEN_CLAIM;
      const [, state, owner, , payload] = row;
      if (payload === WITHHELD) return TOO_LARGE;
      return state === null || owner === attempt.owner ? undefined : toStoredRecord(row);
    });
  }

  async #renewAll(attempts: Attempt[]): Promise<boolean[]> {
    const rows = await this.#call("renew($1, $2, $3)", [ids(attempts), owners(attempts), leases(attempts)]);
    const renewed = new Set(rows.flat());
    return attempts.map(({ owner }) => renewed.has(owner));
  }

  async #releaseAll(attempts: Attempt[]): Promise<boolean[]> {
    await this.#call("release($1, $2)", [ids(attempts), owners(attempts)]);
    return attempts.map(() => true);
  }

  async #completeAll(completions: Completion[]): Promise<boolean[]> {
    const rows = await this.#call("complete($1, $2, $3, $4, $5)", [
      ids(completions),
      owners(completions),
      plainArray(completions, ({ settlement }) => settlement.state),
      plainArray(completions, ({ request, settlement }) => retentionOf(request, settlement)),
      bytesArray(completions, ({ settlement }) => settlement.payload),
    ]);
    const shutOut = new Set(rows.flat());
    return completions.map(({ owner }) => !shutOut.has(owner));
  }

  async #call(call: string, values: Statement["values"]): Promise<Reply["rows"]> {
    return (await this.#database.execute({ text: `select * from ${this.#schema}.${call}`, values, isFrequent: true })).rows;
  }
}
