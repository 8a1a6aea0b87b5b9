import { ownerToken } from "../../runtime/records/owner-token.js";
import {
  type Attempt,
  type InspectedRecord,
  type RecordStore,
  type ScopeStatus,
  type Settlement,
  type StoredRecord,
  UNSEEN_CLAIM,
  type UnknownFilter,
} from "../../runtime/records/store.js";
import { Batcher } from "../../runtime/sql/batcher.js";
import { quoteSchema } from "../../runtime/sql/schema-name.js";
import type { Database, Reply, Statement } from "../../runtime/transactions/database.js";
import { bytes, numeral, ownersIn, toStoredRecord } from "./columns.js";
import { Inspection } from "./inspection.js";
import { WITHHELD } from "./migrations/0001/claim.js";
import { Novelty } from "./novelty.js";
import { PostgresTransactionalRecords } from "./postgres-transactional-records.js";
import { type Completion, RecordStatements } from "./record-statements.js";

type Answer = StoredRecord | undefined;

/** Each kind of write has its own queue and lanes, so a heartbeat never queues behind a flood of claims. */
export class PostgresRecords implements RecordStore {
  readonly transactional: PostgresTransactionalRecords;
  readonly #database: Database;
  readonly #schema: string;
  readonly #inspection: Inspection;
  readonly #statements: RecordStatements;
  readonly #novelty = new Novelty();
  readonly #newClaims: Batcher<Attempt, Answer> = new Batcher({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimNew(attempts),
  });
  readonly #claims: Batcher<Attempt, Answer> = new Batcher({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, true),
  });
  /** These go one by one: a batch of large results could outlast the wait for its reply, and fail the rest with it. */
  readonly #largeReplays: Batcher<Attempt, Answer> = new Batcher({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, true),
    maxItems: 1,
  });
  readonly #secondLooks: Batcher<Attempt, Answer> = new Batcher({
    lanes: 1,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, false),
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
    this.#statements = new RecordStatements(this.#schema);
    this.#inspection = new Inspection(database, this.#schema);
    this.transactional = new PostgresTransactionalRecords(database, this.#schema);
  }

  claim(attempt: Attempt): Promise<Answer> {
    // Behind a pooler, planning the shorter statement each time would cost more than it saves.
    const expectsNewKey = this.#novelty.isHigh && this.#database.keepsStatements;
    return (expectsNewKey ? this.#newClaims : this.#claims).add(attempt);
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
    const values = [id, owner, ownerToken(), state, numeral(ttl), bytes(payload)];
    return (await this.#call("reconcile($1, $2, $3, $4, $5, $6)", values))[0]?.[0] === "t";
  }

  async #claimNew(attempts: Attempt[]): Promise<(Answer | Promise<Answer>)[]> {
    try {
      const { tag } = await this.#database.execute(this.#statements.claimNew(attempts));
      // Some key was not new. `claim` answers for it, and knows the others by their owners.
      if (tag !== `INSERT 0 ${attempts.length}`) return await this.#claimAll(attempts, true);
    } catch (error) {
      // A database that has turned read-only can still replay, but only through `claim`.
      this.#novelty.reset();
      throw error;
    }
    this.#novelty.note(attempts.length, 0);
    return attempts.map(() => undefined);
  }

  async #claimAll(attempts: Attempt[], isFirstLook: boolean): Promise<(Answer | Promise<Answer>)[]> {
    const { rows } = await this.#database.execute(this.#statements.claim(attempts));
    const rowsById = new Map<unknown, Reply["rows"][number]>();
    for (const row of rows) rowsById.set(row[0], row);
    const answers = attempts.map((attempt) => {
      const row = rowsById.get(attempt.request.identity.id);
      // The record changed under the statement. A second look usually finds it settled, or at least shows it.
      if (!row) return isFirstLook ? this.#secondLooks.add(attempt) : UNSEEN_CLAIM;
      const [, state, owner, , payload] = row;
      if (payload === WITHHELD) return this.#largeReplays.add(attempt);
      return state === null || owner === attempt.owner ? undefined : toStoredRecord(row);
    });
    const taken = answers.filter((answer) => answer === undefined).length;
    this.#novelty.note(taken, answers.length - taken);
    return answers;
  }

  async #renewAll(attempts: Attempt[]): Promise<boolean[]> {
    const renewed = ownersIn(await this.#database.execute(this.#statements.renew(attempts)));
    return attempts.map(({ owner }) => renewed.has(owner));
  }

  async #releaseAll(attempts: Attempt[]): Promise<boolean[]> {
    await this.#database.execute(this.#statements.release(attempts));
    return attempts.map(() => true);
  }

  async #completeAll(completions: Completion[]): Promise<boolean[]> {
    const shutOut = ownersIn(await this.#database.execute(this.#statements.complete(completions)));
    return completions.map(({ owner }) => !shutOut.has(owner));
  }

  async #call(call: string, values: Statement["values"]): Promise<Reply["rows"]> {
    return (await this.#database.execute({ text: `select * from ${this.#schema}.${call}`, values })).rows;
  }
}
