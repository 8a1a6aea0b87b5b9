import { runDetached } from "../context/context.js";
import { LockTimeoutError } from "../errors.js";
import type { ResourcePolicy } from "../lifecycle/settings.js";
import { attach } from "../support/attach.js";
import { MAX_TIMER_MS } from "../support/time.js";
import type { Reply, Session, Statement } from "../transactions/database.js";
import { GuardedConnection } from "../transactions/guarded-connection.js";
import { sqlState } from "../transactions/sql-state.js";
import { BEGIN_READ_COMMITTED } from "../transactions/statements.js";
import type { Transaction } from "../transactions/transaction.js";
import { finishing, finishPrepared } from "./prepared.js";
import type { Site } from "./site.js";

const LOCK_FAILURES: readonly unknown[] = ["55P03", "40P01"];

/** One participant's part in a resource transaction. It begins with the first statement that is sent. */
export class Branch {
  readonly connection: GuardedConnection;
  readonly #policy: ResourcePolicy;
  readonly #preparedName: string;
  #beginsWithStatement = false;
  #mayBePrepared = false;

  constructor(
    transaction: Transaction,
    policy: ResourcePolicy,
    readonly participant: string,
    readonly site: Site,
    preparedName: string,
  ) {
    this.#policy = policy;
    this.#preparedName = preparedName;
    this.connection = new GuardedConnection(transaction, site.database, () => runDetached(() => this.#open()));
    attach(this.connection, { translateError: (error) => this.#translate(error) });
  }

  /** Sends one of the runtime's statements: with BEGIN, if it is the first. */
  async send(statement: Statement): Promise<Reply> {
    if (this.connection.isTouched) return await this.connection.sendAsOwner(statement);
    this.#beginsWithStatement = true;
    return (await this.connection.send([...this.#beginning(), statement])).at(-1) as Reply;
  }

  /** Resolves only if the participant has truly prepared. */
  async prepare(): Promise<void> {
    const { connection } = this;
    const { database } = this.site;
    const prepare = { text: `prepare transaction '${this.#preparedName}'` };
    // Only the role that prepared can finish. Deferred triggers run first, under whichever role the body had set.
    const statements = connection.isUsed
      ? [{ text: "set constraints all immediate" }, database.ownerRole.assume, prepare]
      : [prepare];
    const replies = await connection.enqueue(async (session) => {
      if (connection.failure) throw connection.failure;
      this.#mayBePrepared = true;
      return await session.send(statements);
    });
    // In a failed transaction, PREPARE answers with the tag ROLLBACK and no error.
    if (replies.at(-1)?.tag !== "PREPARE TRANSACTION") throw new Error("a statement in it had failed");
    // The decision, or a record, may need an embedded database's only session.
    if (database.isSingleSession) connection.release();
  }

  async commit(): Promise<void> {
    const committed = await this.connection.session
      ?.sendPromptly([finishing(this.#preparedName, true)])
      .catch(() => undefined);
    this.connection.release();
    if (!committed) await finishPrepared(this.site.database, this.#preparedName, true);
  }

  async rollback(): Promise<void> {
    await this.connection.rollback();
    if (this.#mayBePrepared) await finishPrepared(this.site.database, this.#preparedName, false);
  }

  async #open(): Promise<Session> {
    return this.#beginsWithStatement
      ? await this.site.database.acquire()
      : (await this.site.database.begin(this.#beginning())).session;
  }

  #beginning(): Statement[] {
    const [lock, idle] = [this.#policy.lockTimeout, this.#policy.timeout].map((ms) => Math.min(ms, MAX_TIMER_MS));
    // The last frees the locks of an owner that has stalled, and so cannot enforce its own timeout.
    return [
      BEGIN_READ_COMMITTED,
      { text: `set local lock_timeout = ${lock}`, isFrequent: true },
      { text: `set local idle_in_transaction_session_timeout = ${idle}`, isFrequent: true },
    ];
  }

  #translate(error: unknown): unknown {
    if (!LOCK_FAILURES.includes(sqlState(error))) return error;
    return new LockTimeoutError(`A lock in participant "${this.participant}" could not be had in time.`, {
      cause: error,
    });
  }
}
