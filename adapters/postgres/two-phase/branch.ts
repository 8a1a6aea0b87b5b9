import { runDetached } from "../../../runtime/context/context.js";
import { LockTimeoutError, OncewardError, StoreUnavailableError } from "../../../runtime/errors.js";
import { MAX_TIMER_MS } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Transaction } from "../../../runtime/transactions/transaction.js";
import type { Branch, BranchOptions, Resource } from "../../../runtime/two-phase/driver.js";
import type { Server } from "../connection/server.js";
import type { Session } from "../connection/session.js";
import { IS_DURABLE } from "../sql/fragments.js";
import { isRefusal, LOCK_NOT_AVAILABLE, sqlState } from "../sql/sql-state.js";
import { BEGIN_READ_COMMITTED, type Reply, type Statement } from "../sql/statements.js";
import { GuardedConnection } from "../transactions/guarded-connection.js";
import { finishing, finishPrepared } from "./prepared.js";

const LOCK_FAILURES: readonly unknown[] = [LOCK_NOT_AVAILABLE, "40P01"];

export class PostgresBranch extends GuardedConnection implements Branch {
  readonly participant: string;
  readonly #schema: string;
  readonly #options: BranchOptions;
  #beginsWithStatement = false;
  #mayBePrepared = false;

  constructor(transaction: Transaction, server: Server, quotedSchema: string, options: BranchOptions) {
    super(transaction, server);
    this.participant = options.participant;
    this.#schema = quotedSchema;
    this.#options = options;
  }

  async read(id: string): Promise<string | undefined> {
    return (await this.#operate(`select ${this.#schema}.read_resource($1)`, id)).rows[0]?.[0] ?? undefined;
  }

  async write({ id, tenant, key, value }: Resource): Promise<void> {
    const text = `insert into ${this.#schema}.resources values ($1, $2, $3, $4) on conflict (id) do update set value = $4`;
    await this.#operate(text, id, tenant ?? null, key, value);
  }

  async delete(id: string): Promise<void> {
    await this.#operate(`select ${this.#schema}.delete_resource($1)`, id);
  }

  async prepare(): Promise<void> {
    const prepare = { text: `prepare transaction '${this.#options.name}'`, commits: true } as const;
    // Only the role that prepared can finish. Deferred triggers run first, under whichever role the body had set.
    const statements: Statement[] = this.isUsed
      ? [{ text: "set constraints all immediate" }, this.server.ownerRole.assume]
      : [];
    // PREPARE always flushes, but waits for a standby only if commits do.
    if (this.server.commitsLazily) statements.push({ text: `select ${IS_DURABLE}` });
    statements.push(prepare);
    const replies = await this.enqueue(async (session) => {
      if (this.failure) throw this.failure;
      this.#mayBePrepared = true;
      return await session.send(statements);
    });
    // In a failed transaction, PREPARE answers with the tag ROLLBACK and no error.
    if (replies.at(-1)?.tag !== "PREPARE TRANSACTION") throw new Error("a statement in it had failed");
    // The decision, or a record, may need an embedded database's only session.
    if (this.server.isSingleSession) this.release();
  }

  async commit(): Promise<void> {
    const { name } = this.#options;
    const committed = await this.session?.sendPromptly([finishing(name, true)]).catch(() => undefined);
    this.release();
    if (!committed) await finishPrepared(this.server, name, true);
  }

  override async rollback(): Promise<void> {
    await super.rollback();
    if (this.#mayBePrepared) await finishPrepared(this.server, this.#options.name, false);
  }

  protected open(): Promise<Session> {
    return runDetached(async () => {
      const session = this.#beginsWithStatement
        ? await this.server.acquire()
        : (await this.server.begin(this.#beginning())).session;
      session.lossListeners.push(this.#options.onLoss);
      return session;
    });
  }

  protected override translateError(error: unknown): unknown {
    if (!LOCK_FAILURES.includes(sqlState(error))) return error;
    return new LockTimeoutError(`A lock in participant "${this.participant}" could not be had in time.`, {
      cause: error,
    });
  }

  /** Sends an operation on a resource: with BEGIN, if it is the first statement. */
  async #operate(text: string, ...values: (string | null)[]): Promise<Reply> {
    const statement: Statement = { text, values, isFrequent: true };
    try {
      if (this.isTouched) return await this.sendAsOwner(statement);
      this.#beginsWithStatement = true;
      return (await this.send([...this.#beginning(), statement])).at(-1) as Reply;
    } catch (cause) {
      if (cause instanceof OncewardError || isRefusal(cause)) throw cause;
      const message = `Participant "${this.participant}" did not answer: ${messageOf(cause)}.`;
      throw new StoreUnavailableError(message, { cause });
    }
  }

  #beginning(): Statement[] {
    const [lock, idle] = [this.#options.lockTimeout, this.#options.timeout].map((ms) => Math.min(ms, MAX_TIMER_MS));
    // The last frees the locks of an owner that has stalled, and so cannot enforce its own timeout.
    return [
      BEGIN_READ_COMMITTED,
      { text: `set local lock_timeout = ${lock}`, isFrequent: true },
      { text: `set local idle_in_transaction_session_timeout = ${idle}`, isFrequent: true },
    ];
  }
}
