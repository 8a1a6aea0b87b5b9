import type { OpenStore } from "../../../runtime/operations/store.js";
import type { Attempt, Settlement, StoredRecord } from "../../../runtime/records/store.js";
import type { Driver } from "../../../runtime/transactions/driver.js";
import { RowQueue, type Send } from "../connection/row-queue.js";
import type { Server } from "../connection/server.js";
import { AwaitingRecords } from "./awaiting-records.js";
import { Claims } from "./claims.js";
import { idOf, ownersIn } from "./columns.js";
import { PostgresInspection } from "./inspection.js";
import { PostgresJoinedRecords } from "./joined-records.js";
import { type Completion, RecordStatements } from "./record-statements.js";
import { Renewals } from "./renewals.js";

/** Each kind of write has a queue of its own. */
export class PostgresRecords implements OpenStore {
  readonly inspection: PostgresInspection;
  readonly joined: PostgresJoinedRecords;
  readonly twoPhase: AwaitingRecords;
  readonly #server: Server;
  readonly #statements: RecordStatements;
  readonly #claims: Claims;
  readonly #renewals: Renewals;
  readonly #releases: RowQueue<Attempt, boolean>;
  readonly #withdrawals: RowQueue<Attempt, boolean>;
  readonly #completions: RowQueue<Completion, boolean>;

  constructor(server: Server & Driver, quotedSchema: string) {
    this.inspection = new PostgresInspection(server, quotedSchema);
    this.joined = new PostgresJoinedRecords(server, quotedSchema);
    this.twoPhase = new AwaitingRecords(server, quotedSchema);
    this.#server = server;
    this.#statements = new RecordStatements(quotedSchema);
    this.#renewals = new Renewals(server, quotedSchema);
    this.#claims = new Claims(server, this.#statements, this.#renewals);
    this.#releases = new RowQueue(server, { lanes: 1, id: idOf, run: (...given) => this.#releaseAll(...given) });
    this.#withdrawals = new RowQueue(server, { lanes: 1, id: idOf, run: (...given) => this.#withdrawAll(...given) });
    this.#completions = new RowQueue<Completion, boolean>(server, {
      lanes: 2,
      id: idOf,
      bytes: ({ settlement }) => settlement.payload?.length ?? 0,
      run: (completions, send) => this.#completeAll(completions, send),
    });
  }

  claim(attempt: Attempt): Promise<StoredRecord | undefined> {
    return this.#claims.add(attempt);
  }

  renew(attempt: Attempt): Promise<boolean> {
    return this.#renewals.add(attempt);
  }

  settle(attempt: Attempt, settlement: Settlement): Promise<boolean> {
    if (settlement.state === "released") return this.#releases.add(attempt);
    return this.#completions.add({ request: attempt.request, owner: attempt.owner, settlement });
  }

  withdraw(attempt: Attempt): Promise<boolean> {
    return this.#withdrawals.add(attempt);
  }

  async purge(limit: number): Promise<number> {
    return Number((await this.#server.execute(this.#statements.purge(limit))).rows[0]?.[0]);
  }

  async #releaseAll(attempts: Attempt[], send: Send): Promise<boolean[]> {
    await send(this.#statements.release(attempts));
    return attempts.map(() => true);
  }

  async #withdrawAll(attempts: Attempt[], send: Send): Promise<boolean[]> {
    const busy = String((await send(this.#statements.withdraw(attempts))).rows[0]?.[0]);
    return attempts.map((attempt) => !busy.includes(idOf(attempt)));
  }

  async #completeAll(completions: Completion[], send: Send): Promise<boolean[]> {
    const shutOut = ownersIn(await send(this.#statements.complete(completions)));
    return completions.map(({ owner }) => !shutOut.has(owner));
  }
}
