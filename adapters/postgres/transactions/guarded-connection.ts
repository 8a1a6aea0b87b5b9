import type { PoolClient } from "pg";
import { TransactionClosedError } from "../../../runtime/errors.js";
import { within } from "../../../runtime/support/time.js";
import { currentFrames } from "../../../runtime/transactions/current-frames.js";
import type { AnyFrame, Transaction } from "../../../runtime/transactions/transaction.js";
import type { Server } from "../connection/server.js";
import type { Session } from "../connection/session.js";
import { sqlState } from "../sql/sql-state.js";
import { type Reply, ROLLBACK, type Statement } from "../sql/statements.js";
import { guardSql } from "./sql-guard.js";
import { UserSavepoints } from "./user-savepoints.js";

/** How long a rollback waits for a running statement, before it gives up the connection to be rid of it. */
const ROLLBACK_GRACE_MS = 1000;

/** Makes a client or a Kysely. Its statements belong to `home` wherever the async context does not say otherwise. */
export type HandleMaker<Handle> = (connection: GuardedConnection, home: AnyFrame) => Handle;

/** A transaction's connection. Statements run one at a time, in order; the application's are checked first. */
export abstract class GuardedConnection {
  /** Whether the application has sent anything. */
  isUsed = false;
  /** The error that left the transaction in its failed state. */
  failure: Error | undefined;
  #names = 0;
  #savepoints: UserSavepoints | undefined;
  #session: Session | undefined;
  #opened: Promise<Session> | undefined;
  #tail: Promise<unknown> | undefined;
  #isRollingBack = false;
  #isEnded = false;
  #handles: { readonly home: AnyFrame; readonly made: Map<unknown, unknown> } | undefined;

  constructor(
    protected readonly transaction: Transaction,
    protected readonly server: Server,
  ) {}

  /** Gives the session when the first statement needs it, unless `adopt` has. */
  protected abstract open(): Promise<Session>;

  /** Lets a kind of transaction put its own error in place of the server's. */
  protected translateError(error: unknown): unknown {
    return error;
  }

  protected adopt(session: Session): void {
    this.#session = session;
  }

  /** A name for a savepoint or a cursor, which no other in this transaction has. */
  uniqueName(): string {
    return `onceward_${++this.#names}`;
  }

  /** The session, from when it is opened until it is given back. */
  get session(): Session | undefined {
    return this.#isEnded ? undefined : this.#session;
  }

  /** Whether the transaction has begun here, or is about to. */
  get isTouched(): boolean {
    return this.#session !== undefined || this.#opened !== undefined;
  }

  /** Gives the same client or Kysely to each caller in a frame. */
  handle<Handle>(create: HandleMaker<Handle>): Handle {
    const home = this.#currentFrame() ?? this.transaction.root;
    if (this.#handles?.home !== home) this.#handles = { home, made: new Map() };
    const { made } = this.#handles;
    if (!made.has(create)) made.set(create, create(this, home));
    return made.get(create) as Handle;
  }

  /** Sends the runtime's own statements. */
  protected send(statements: readonly Statement[]): Promise<Reply[]> {
    return this.enqueue((session) => session.send(statements));
  }

  /** Wraps `statements` so that they run as the runtime's role, in case the application has set another. */
  protected asOwner(statements: readonly Statement[]): readonly Statement[] {
    const { assume, restore } = this.server.ownerRole;
    return this.isUsed ? [assume, ...statements, restore] : statements;
  }

  protected async sendAsOwner(statement: Statement): Promise<Reply> {
    const statements = this.asOwner([statement]);
    return (await this.send(statements))[statements.indexOf(statement)] as Reply;
  }

  /** Runs one of the application's statements. A refusal is thrown at once, before anything is sent. */
  query<Result>(
    home: AnyFrame,
    sql: string,
    values: readonly unknown[],
    run: (client: PoolClient) => Promise<Result>,
  ): Promise<Result> {
    const frame = this.#currentFrame() ?? home;
    frame.use();
    const commands = guardSql(sql, values);
    const send = ({ client }: Session): Promise<Result> =>
      run(client).catch((error) => {
        // After pg's `query_timeout`, say, the statement may still succeed, although the body was told that it failed.
        if (!sqlState(error)) frame.markRollbackOnly("one of its statements got no answer", error);
        throw error;
      });
    return frame.inTurn(() => {
      this.isUsed = true;
      if (commands.length === 0) return this.enqueue(send);
      this.#savepoints ??= new UserSavepoints();
      const savepoints = this.#savepoints;
      return this.enqueue((session) => savepoints.follow(frame, commands, () => send(session)));
    });
  }

  protected enqueue<Result>(task: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#keepQueued(this.#tail ? this.#tail.then(() => this.#perform(task)) : this.#perform(task));
  }

  /** Whether the transaction is open, with no statement running or queued. */
  protected get isIdle(): boolean {
    return !this.#tail && !this.#isRollingBack && !this.#isEnded;
  }

  /** A round trip with no statement. It restarts the server's idle time, even in a transaction that has failed. */
  protected ping(): Promise<Reply[]> {
    const send = (): Promise<Reply[]> => this.session?.send([]) ?? Promise.resolve([]);
    return this.#keepQueued(this.#tail ? this.#tail.then(send) : send());
  }

  #keepQueued<Result>(result: Promise<Result>): Promise<Result> {
    const forget = (): void => {
      if (this.#tail === tail) this.#tail = undefined;
    };
    const tail = result.then(forget, forget);
    this.#tail = tail;
    return result;
  }

  /** Drops what is still queued, and gives the connection back. One that cannot roll back is discarded. */
  async rollback(): Promise<void> {
    this.#isRollingBack = true;
    // A statement may be waiting for a lock, or be a cursor that nobody will close.
    if (this.#tail) {
      const isIdle = await within(
        ROLLBACK_GRACE_MS,
        this.#tail.then(() => true),
      );
      if (!isIdle) this.interrupt(this.#ended());
    }
    const { session } = this;
    await session?.sendPromptly([ROLLBACK]).catch((error) => session.discard(error));
    this.release();
  }

  release(): void {
    this.session?.release();
    this.#isEnded = true;
  }

  interrupt(reason: Error): void {
    this.#isRollingBack = true;
    this.session?.discard(reason);
  }

  #currentFrame(): AnyFrame | undefined {
    return currentFrames().find(({ transaction }) => transaction === this.transaction);
  }

  async #perform<Result>(task: (session: Session) => Promise<Result>): Promise<Result> {
    try {
      this.#assertLive();
      if (!this.#session) {
        // Opened once: after a failure, a second session would lack the statements that were lost.
        this.#opened ??= this.open();
        this.#session = await this.#opened;
        // The rollback has not waited for it.
        if (this.#isEnded) this.#session.discard(this.#ended());
        this.#assertLive();
      }
      if (this.#session.loss) throw this.#session.loss;
      const result = await task(this.#session);
      this.failure = undefined;
      return result;
    } catch (error) {
      if (sqlState(error)) this.failure ??= error as Error;
      throw this.translateError(error);
    }
  }

  #assertLive(): void {
    if (this.#isRollingBack || this.#isEnded) throw this.#ended();
  }

  #ended(): TransactionClosedError {
    const message = `The transaction of policy "${this.transaction.name}" has ended.`;
    return new TransactionClosedError(message, { cause: this.#session?.loss });
  }
}
