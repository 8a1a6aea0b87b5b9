import type { OpenStore } from "../../../runtime/operations/store.js";
import type { Batcher } from "../../../runtime/records/batcher.js";
import type { Attempt, Settlement, StoredRecord } from "../../../runtime/records/store.js";
import { UNSEEN_CLAIM } from "../../../runtime/records/store-rules.js";
import type { Driver } from "../../../runtime/transactions/driver.js";
import type { Server } from "../connection/server.js";
import { batched } from "../sql/batched.js";
import type { Reply } from "../sql/statements.js";
import { AwaitingRecords } from "./awaiting-records.js";
import { ownersIn, toStoredRecord } from "./columns.js";
import { PostgresInspection } from "./inspection.js";
import { PostgresJoinedRecords } from "./joined-records.js";
import { Novelty } from "./novelty.js";
import { type Completion, RecordStatements } from "./record-statements.js";

/** What `claim` gives for a payload that is over its share of a batch's reply. A claim that is sent alone gets it. */
const WITHHELD = "withheld";

type Answer = StoredRecord | undefined;

/** Each kind of write has its own queue and lanes, so a heartbeat never queues behind a flood of claims. */
export class PostgresRecords implements OpenStore {
  readonly inspection: PostgresInspection;
  readonly joined: PostgresJoinedRecords;
  readonly twoPhase: AwaitingRecords;
  readonly #server: Server;
  readonly #schema: string;
  readonly #statements: RecordStatements;
  readonly #novelty = new Novelty();
  readonly #newClaims: Batcher<Attempt, Answer> = batched({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimNew(attempts),
  });
  readonly #claims: Batcher<Attempt, Answer> = batched({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, true),
  });
  /** These go one by one: a batch of large results could outlast the wait for its reply, and fail the rest with it. */
  readonly #largeReplays: Batcher<Attempt, Answer> = batched({
    lanes: 2,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, true),
    maxItems: 1,
  });
  readonly #secondLooks: Batcher<Attempt, Answer> = batched({
    lanes: 1,
    run: (attempts: Attempt[]) => this.#claimAll(attempts, false),
  });
  readonly #renewals = batched({ lanes: 1, run: (attempts: Attempt[]) => this.#renewAll(attempts) });
  readonly #releases = batched({ lanes: 1, run: (attempts: Attempt[]) => this.#releaseAll(attempts) });
  readonly #completions = batched({
    lanes: 2,
    run: (completions: Completion[]) => this.#completeAll(completions),
    bytes: ({ settlement }) => settlement.payload?.length ?? 0,
  });

  constructor(server: Server & Driver, quotedSchema: string) {
    this.#server = server;
    this.#schema = quotedSchema;
    this.#statements = new RecordStatements(quotedSchema);
    this.inspection = new PostgresInspection(server, quotedSchema);
    this.joined = new PostgresJoinedRecords(server, quotedSchema);
    this.twoPhase = new AwaitingRecords(server, quotedSchema);
  }

  claim(attempt: Attempt): Promise<Answer> {
    // Behind a pooler, planning the shorter statement each time would cost more than it saves.
    const expectsNewKey = this.#novelty.isHigh && this.#server.keepsStatements;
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
    const { rows } = await this.#server.execute({ text: `select ${this.#schema}.purge($1)`, values: [String(limit)] });
    return Number(rows[0]?.[0]);
  }

  async #claimNew(attempts: Attempt[]): Promise<(Answer | Promise<Answer>)[]> {
    try {
      const { tag } = await this.#server.execute(this.#statements.claimNew(attempts));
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
    // One statement cannot write a row twice, so rivals for one key go one after the other.
    const sent = new Map<string, Attempt>();
    for (const attempt of attempts) sent.set(attempt.request.identity.id, attempt);
    const { rows } = await this.#server.execute(this.#statements.claim([...sent.values()]));
    const rowsById = new Map<unknown, Reply["rows"][number]>();
    for (const row of rows) rowsById.set(row[0], row);
    const answers = attempts.map((attempt) => {
      const { id } = attempt.request.identity;
      if (sent.get(id) !== attempt) return this.#secondLooks.add(attempt);
      const row = rowsById.get(id);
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
    const renewed = ownersIn(await this.#server.execute(this.#statements.renew(attempts)));
    return attempts.map(({ owner }) => renewed.has(owner));
  }

  async #releaseAll(attempts: Attempt[]): Promise<boolean[]> {
    await this.#server.execute(this.#statements.release(attempts));
    return attempts.map(() => true);
  }

  async #completeAll(completions: Completion[]): Promise<boolean[]> {
    const shutOut = ownersIn(await this.#server.execute(this.#statements.complete(completions)));
    return completions.map(({ owner }) => !shutOut.has(owner));
  }
}
