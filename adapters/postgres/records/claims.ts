import { StoreUnavailableError } from "../../../runtime/errors.js";
import type { Attempt, StoredRecord } from "../../../runtime/records/store.js";
import { UNSEEN_CLAIM } from "../../../runtime/records/store-rules.js";
import { metLock } from "../connection/locks.js";
import { RowQueue, type Send } from "../connection/row-queue.js";
import type { Server } from "../connection/server.js";
import type { Reply } from "../sql/statements.js";
import { idOf, ownersIn, toStoredRecord } from "./columns.js";
import { Novelty } from "./novelty.js";
import type { RecordStatements } from "./record-statements.js";
import type { Renewals } from "./renewals.js";

/** What `claim` gives for a payload that is over its share of a batch's reply. A claim that is sent alone gets it. */
const WITHHELD = "withheld";

type Answer = StoredRecord | undefined;
type Answers = (Answer | Promise<Answer>)[];

/** The queues that a claim may pass through. */
export class Claims {
  readonly #server: Server;
  readonly #statements: RecordStatements;
  readonly #renewals: Renewals;
  readonly #novelty = new Novelty();
  readonly #newKeys: RowQueue<Attempt, Answer>;
  readonly #anyKeys: RowQueue<Attempt, Answer>;
  readonly #secondLooks: RowQueue<Attempt, Answer>;
  /** These go one by one: a batch of large results could outlast the wait for its reply, and fail the rest with it. */
  readonly #singles: RowQueue<Attempt, Answer>;

  constructor(server: Server, statements: RecordStatements, renewals: Renewals) {
    this.#server = server;
    this.#statements = statements;
    this.#renewals = renewals;
    const firstLook = {
      lanes: 2,
      id: idOf,
      run: (attempts: Attempt[], send: Send) => this.#claimAll(attempts, send, true),
    };
    this.#anyKeys = new RowQueue(server, firstLook);
    this.#singles = new RowQueue(server, { ...firstLook, maxItems: 1 });
    this.#newKeys = new RowQueue(server, {
      lanes: 2,
      id: idOf,
      run: (attempts, send) => this.#claimNew(attempts, send),
    });
    this.#secondLooks = new RowQueue(server, {
      lanes: 1,
      id: idOf,
      run: (attempts, send) => this.#claimAll(attempts, send, false),
    });
  }

  add(attempt: Attempt): Promise<Answer> {
    // Behind a pooler, planning the shorter statement each time would cost more than it saves.
    const expectsNewKey = this.#novelty.isHigh && this.#server.isDirect;
    return (expectsNewKey ? this.#newKeys : this.#anyKeys).add(attempt);
  }

  async #claimNew(attempts: Attempt[], send: Send): Promise<Answers> {
    let reply: Reply;
    try {
      reply = await send(this.#statements.claimNew(attempts));
    } catch (error) {
      // A database that has turned read-only can still replay, and so can a locked row, but only through `claim`.
      this.#novelty.reset();
      if (metLock(error)) return attempts.map((attempt) => this.#anyKeys.add(attempt));
      throw error;
    }
    this.#novelty.note(reply.rows.length, 0);
    if (reply.rows.length === attempts.length) return attempts.map(() => undefined);
    const inserted = ownersIn(reply);
    const answers = attempts.map((attempt) => (inserted.has(attempt.owner) ? undefined : this.#anyKeys.add(attempt)));
    return reply.isRepeat ? answers.map(afterRepeat) : answers;
  }

  async #claimAll(attempts: Attempt[], send: Send, isFirstLook: boolean): Promise<Answers> {
    // One statement cannot write a row twice, so rivals for one key go one after the other.
    const places = new Map<unknown, number>();
    for (let place = 0; place < attempts.length; place++) places.set(idOf(attempts[place] as Attempt), place);
    if (places.size < attempts.length) return attempts.map((attempt) => this.#singles.add(attempt));
    const { rows, isRepeat } = await send(this.#statements.claim(attempts));
    const placed = new Array<Reply["rows"][number] | undefined>(attempts.length);
    for (const row of rows) placed[places.get(row[0]) as number] = row;
    const answers = attempts.map((attempt, place) => {
      const row = placed[place];
      // The record changed under the statement. A second look usually finds it settled, or at least shows it.
      if (!row) return isFirstLook ? this.#secondLooks.add(attempt) : UNSEEN_CLAIM;
      const [, state, owner, , payload] = row;
      if (payload === WITHHELD) return this.#singles.add(attempt);
      if (state === null) return undefined;
      return owner === attempt.owner ? this.#rewrite(attempt) : toStoredRecord(row);
    });
    const taken = answers.filter((answer) => answer === undefined).length;
    this.#novelty.note(taken, answers.length - taken);
    return isRepeat ? answers.map(afterRepeat) : answers;
  }

  /** This claim's commit went unheard, so it may not have reached a synchronous standby. A new write waits until it has. */
  async #rewrite(attempt: Attempt): Promise<Answer> {
    return (await this.#renewals.add(attempt)) ? undefined : UNSEEN_CLAIM;
  }
}

/** The claim that a repeat cannot see may be its own first try. A failure has that withdrawn; waiting would not. */
async function afterRepeat(answer: Answer | Promise<Answer>): Promise<Answer> {
  const message = "A claim was sent to the database, and no reply said whether it was committed.";
  const record = await Promise.resolve(answer).catch((cause) => {
    throw new StoreUnavailableError(message, { cause });
  });
  if (record === UNSEEN_CLAIM) throw new StoreUnavailableError(message);
  return record;
}
