import type { Pool, PoolClient } from "pg";
import { runDetached } from "../../../runtime/context/context.js";
import { StoreUnavailableError } from "../../../runtime/errors.js";
import { backgroundTimer, clearTimeout, within } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Reply, Statement } from "../sql/statements.js";
import { RoundTrip } from "./round-trip.js";
import type { StatementNames } from "./statement-names.js";

/** How long to wait for a connection, or for the reply to one of the runtime's own statements. */
export const PATIENCE_MS = 10_000;

/** pg's pool takes time in proportion to its queue for each waiter that gives up. */
const MAX_WAITING = 10_000;

const CANCEL_PATIENCE_MS = 2000;

const overloads = new WeakMap<Pool, StoreUnavailableError>();

/** One error serves a whole spell of overload. A stack trace for each refused call would stall the event loop. */
function overloadOf(pool: Pool): StoreUnavailableError {
  const message = `No database connection could be had: ${MAX_WAITING} calls are already waiting for one.`;
  const error = overloads.get(pool) ?? new StoreUnavailableError(message);
  overloads.set(pool, error);
  return error;
}

export class SlowReplyError extends Error {}

/** Tells the server to stop the statement that `client` is running. Undefined where there is no way to. */
export type Cancel = (client: PoolClient, pool: Pool) => Promise<void> | undefined;

/** What the sessions of one database share. */
export interface SessionTools {
  readonly cancel: Cancel;
  readonly names: StatementNames;
}

/** A connection taken from a pool. */
export class Session {
  /** Why the connection ended, once it has. */
  loss: Error | undefined;
  readonly lossListeners: ((error: Error) => void)[] = [];
  readonly #pool: Pool;
  readonly #tools: SessionTools;
  #isReleased = false;

  private constructor(
    readonly client: PoolClient,
    pool: Pool,
    tools: SessionTools,
  ) {
    this.#pool = pool;
    this.#tools = tools;
    // A checked-out client has no listener, and an error without one would end the process.
    client.on("error", this.#noteLoss);
  }

  /** Unlike the pool's own, this wait always ends. */
  static checkOut(pool: Pool, tools: SessionTools): Promise<Session> {
    if (pool.waitingCount >= MAX_WAITING) return Promise.reject(overloadOf(pool));
    overloads.delete(pool);
    return new Promise((resolve, reject) => {
      let isLate = false;
      const refuse = (reason: string, cause?: unknown): void => {
        isLate = true;
        reject(new StoreUnavailableError(`No database connection could be had: ${reason}.`, { cause }));
      };
      const patience = pool.options.connectionTimeoutMillis || PATIENCE_MS;
      const timer = backgroundTimer(patience, () => refuse(`none came free in ${patience} ms`));
      const answer = (error: unknown, client?: PoolClient): void => {
        clearTimeout(timer);
        if (!client) refuse(messageOf(error), error);
        else if (isLate) client.release();
        else resolve(new Session(client, pool, tools));
      };
      try {
        // A socket keeps the context that it was opened in, and would show it to the callbacks of later callers.
        runDetached(() => pool.connect(answer));
      } catch (error) {
        // pg throws for a connection string that it cannot parse, or a certificate file that it cannot read.
        answer(error);
      }
    });
  }

  /** Sends the statements in one round trip. The first failure skips the rest. */
  send(statements: readonly Statement[]): Promise<Reply[]> {
    return this.#roundTrip(statements, undefined);
  }

  /** As `send`, but ends the connection if the reply is slow. */
  sendPromptly(statements: readonly Statement[]): Promise<Reply[]> {
    const giveUp = (): void => this.discard(new SlowReplyError(`no reply in ${PATIENCE_MS} ms`));
    return this.#roundTrip(statements, backgroundTimer(PATIENCE_MS, giveUp));
  }

  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.#giveBack();
    if (!this.loss) this.client.off("error", this.#noteLoss);
  }

  /** Ends the connection, and with it any statement and transaction. */
  discard(reason: Error): void {
    if (this.#isReleased) return;
    // A server that is busy with a statement would not notice the closed socket, and would keep its locks.
    const isBusy = !this.loss && !Reflect.get(this.client, "readyForQuery");
    const cancelled = isBusy ? this.#tools.cancel(this.client, this.#pool) : undefined;
    this.#isReleased = true;
    this.#noteLoss(reason);
    const { connection } = this.client;
    const end = (): void => {
      connection.stream.destroy();
      this.#giveBack();
    };
    if (cancelled) {
      // A pooler forwards a cancel only for a client that is still connected. Until then pg reads and sends no more.
      connection.stream.pause();
      connection.emit("error", this.loss);
      void within(CANCEL_PATIENCE_MS, cancelled).then(end);
    } else {
      end();
    }
  }

  #giveBack(): void {
    // The pool may open a connection for its next waiter.
    runDetached(() => this.client.release(this.loss));
  }

  #roundTrip(statements: readonly Statement[], timer: NodeJS.Timeout | undefined): Promise<Reply[]> {
    return new Promise((resolve, reject) => {
      const answer = (error: Error | undefined, replies: Reply[]): void => {
        clearTimeout(timer);
        if (error) reject(this.loss ?? error);
        else resolve(replies);
      };
      if (this.loss) answer(this.loss, []);
      else this.client.query(new RoundTrip(statements, this.#tools.names, answer));
    });
  }

  readonly #noteLoss = (error: Error): void => {
    if (this.loss) return;
    this.loss = error;
    for (const listener of this.lossListeners) listener(error);
  };
}
