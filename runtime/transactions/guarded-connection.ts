import type { PoolClient } from "pg";
import { currentContext } from "../context/context.js";
import { TransactionClosedError } from "../errors.js";
import type { Database, Reply, Session, Statement } from "./database.js";
import type { Frame } from "./frame.js";
import { guardSql } from "./sql-guard.js";
import { sqlState } from "./sql-state.js";
import type { Transaction } from "./transaction.js";
import { UserSavepoints } from "./user-savepoints.js";

const ROLLBACK: readonly Statement[] = [{ text: "rollback" }];

/**
 * A transaction's connection. Statements run one at a time, in order; the application's are checked first.
 * `source` is the session, with the transaction begun, or a way to get it when the first statement needs it.
 */
export class GuardedConnection {
  /** Whether the application has sent anything. */
  isUsed = false;
  /** The error that left the transaction in its failed state. */
  failure: Error | undefined;
  /** Lets a kind of transaction put its own error in place of the server's. */
  translateError: (error: unknown) => unknown = (error) => error;
  readonly #transaction: Transaction;
  readonly #source: Session | (() => Promise<Session>);
  readonly #savepoints = new UserSavepoints();
  #session: Session | undefined;
  #opened: Promise<Session> | undefined;
  #tail: Promise<unknown> | undefined;
  #isRollingBack = false;
  #isEnded = false;
  #handles: Map<unknown, unknown> | undefined;

  constructor(
    transaction: Transaction,
    readonly database: Database,
    source: Session | (() => Promise<Session>),
  ) {
    this.#transaction = transaction;
    this.#source = source;
    if (typeof source !== "function") this.#session = source;
  }

  /** The session, from when it is opened until it is given back. */
  get session(): Session | undefined {
    return this.#isEnded ? undefined : this.#session;
  }

  /** Whether the transaction has begun here, or is about to. */
  get isTouched(): boolean {
    return this.#session !== undefined || this.#opened !== undefined;
  }

  /** Gives the same client or Kysely to each caller. */
  handle<Handle>(create: (connection: GuardedConnection) => Handle): Handle {
    this.#handles ??= new Map();
    if (!this.#handles.has(create)) this.#handles.set(create, create(this));
    return this.#handles.get(create) as Handle;
  }

  /** Sends the runtime's own statements. */
  send(statements: readonly Statement[]): Promise<Reply[]> {
    return this.enqueue((session) => session.send(statements));
  }

  /** Statements that run `statement` as the runtime's role, in case the application has set another. */
  asOwner(statement: Statement): readonly Statement[] {
    return this.isUsed ? this.database.asOwner(statement) : [statement];
  }

  async sendAsOwner(statement: Statement): Promise<Reply> {
    const statements = this.asOwner(statement);
    return (await this.send(statements))[statements.indexOf(statement)] as Reply;
  }

  /** Runs one of the application's statements. A refusal is thrown at once, before anything is sent. */
  query<Result>(
    sql: string,
    values: readonly unknown[],
    run: (client: PoolClient) => Promise<Result>,
  ): Promise<Result> {
    const frame = this.#currentFrame();
    frame.use();
    const commands = guardSql(sql, values);
    return frame.inTurn(() => {
      for (const command of commands) this.#savepoints.admit(frame, command);
      this.isUsed = true;
      return this.enqueue((session) => run(session.client));
    });
  }

  enqueue<Result>(task: (session: Session) => Promise<Result>): Promise<Result> {
    const result = this.#tail ? this.#tail.then(() => this.#perform(task)) : this.#perform(task);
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
    await this.#tail;
    const { session } = this;
    await session?.sendPromptly(ROLLBACK).catch((error) => session.discard(error));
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

  #currentFrame(): Frame {
    return currentContext().frame?.nearestOf(this.#transaction) ?? this.#transaction.root;
  }

  async #perform<Result>(task: (session: Session) => Promise<Result>): Promise<Result> {
    try {
      this.#assertLive();
      if (!this.#session) {
        // Opened once: after a failure, a second session would lack the statements that were lost.
        this.#opened ??= (this.#source as () => Promise<Session>)();
        this.#session = await this.#opened;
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
    if (this.#isRollingBack || this.#isEnded) {
      throw new TransactionClosedError(`The transaction of policy "${this.#transaction.name}" has ended.`);
    }
  }
}
