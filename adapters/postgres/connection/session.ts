import type { Pool, PoolClient } from "pg";
import { runDetached } from "../../../runtime/context/context.js";
import { StoreUnavailableError } from "../../../runtime/errors.js";
import { backgroundTimer, clearTimeout, setImmediate, within } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import { isRefusal } from "../sql/sql-state.js";
import type { Reply, Statement } from "../sql/statements.js";
import { RoundTrip } from "./round-trip.js";
import type { StatementNames } from "./statement-names.js";

/** How long to wait for a connection, or for the reply to one of the runtime's own statements. */
export const PATIENCE_MS = 10_000;

/** pg's pool takes time in proportion to its queue for each waiter that gives up. */
const MAX_WAITING = 10_000;

/** A large statement gets time in proportion to its size, as if the link carried only this much. */
const LEAST_BYTES_PER_MS = 32;

const CANCEL_PATIENCE_MS = 2000;

const SHOW_WARNINGS: Statement = { text: "select set_config('client_min_messages', 'warning', true)" };

const overloads = new WeakMap<Pool, StoreUnavailableError>();

/** One error serves a whole spell of overload. A stack trace for each refused call would stall the event loop. */
export function assertNotOverloaded(pool: Pool): void {
  if (pool.waitingCount < MAX_WAITING) return void overloads.delete(pool);
  const message = `No database connection could be had: ${MAX_WAITING} calls are already waiting for one.`;
  const error = overloads.get(pool) ?? new StoreUnavailableError(message);
  overloads.set(pool, error);
  throw error;
}

export class SlowReplyError extends Error {}

/** Tells the server to stop the statement that `client` is running. Undefined where there is no way to. */
export type Cancel = (client: PoolClient, pool: Pool) => Promise<void> | undefined;

/** What the sessions of one database share. */
export interface SessionTools {
  readonly cancel: Cancel;
  readonly names: StatementNames;
  /** Whether `client_min_messages` is above `warning`. */
  hidesWarnings?: boolean;
}

/** A connection taken from a pool. */
export class Session {
  /** Why the connection ended, once it has. */
  loss: Error | undefined;
  readonly lossListeners: ((error: Error) => void)[] = [];
  readonly #pool: Pool;
  readonly #tools: SessionTools;
  #isReleased = false;
  /** Whether the statements in flight commit. */
  #isCommitting = false;
  #watch: NodeJS.Timeout | undefined;
  #cancelledWait: Error | undefined;

  private constructor(
    readonly client: PoolClient,
    pool: Pool,
    tools: SessionTools,
  ) {
    this.#pool = pool;
    this.#tools = tools;
    // A checked-out client has no listener, and an error without one would end the process.
    client.on("error", this.#noteLoss).on("notice", this.#noteNotice);
  }

  /** Unlike the pool's own, this wait always ends. */
  static checkOut(pool: Pool, tools: SessionTools): Promise<Session> {
    return new Promise((resolve, reject) => {
      assertNotOverloaded(pool);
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
    return this.#roundTrip(statements, false, undefined);
  }

  /** As `send`, but ends the connection if the server falls silent. `autocommits` is for statements in no transaction. */
  sendPromptly(statements: readonly Statement[], autocommits = false): Promise<Reply[]> {
    const socket = this.client.connection.stream as { bytesRead?: number };
    let { bytesRead } = socket;
    const watch = backgroundTimer(PATIENCE_MS + sendingTime(statements), () => {
      // After the socket has been read: if this process stalled, the reply may be waiting there.
      setImmediate(() => {
        if (this.#watch !== watch) return;
        if (socket.bytesRead === bytesRead) return this.discard(new SlowReplyError(`no reply in ${PATIENCE_MS} ms`));
        bytesRead = socket.bytesRead;
        watch.refresh();
      });
    });
    return this.#roundTrip(statements, autocommits, watch);
  }

  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.#giveBack();
    if (!this.loss) this.client.off("error", this.#noteLoss).off("notice", this.#noteNotice);
  }

  /** Ends the connection, and with it any statement and transaction. */
  discard(reason: Error): void {
    if (this.#isReleased) return;
    // A server that is busy with a statement would not notice the closed socket, and would keep its locks. But a commit
    // may be waiting for a synchronous standby: cancelled, it would show others what a failover can still take back.
    const isBusy = !this.loss && !this.#isCommitting && !Reflect.get(this.client, "readyForQuery");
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

  #roundTrip(
    statements: readonly Statement[],
    autocommits: boolean,
    watch: NodeJS.Timeout | undefined,
  ): Promise<Reply[]> {
    this.#isCommitting = autocommits || statements.some(({ commits }) => commits);
    this.#watch = watch;
    // Just before the statement that commits, whose warning must be heard.
    const showsWarnings = this.#isCommitting && this.#tools.hidesWarnings && !statements.at(-1)?.isStandalone;
    const sent = showsWarnings ? statements.toSpliced(-1, 0, SHOW_WARNINGS) : statements;
    return new Promise((resolve, reject) => {
      const answer = (error: Error | undefined, replies: Reply[]): void => {
        clearTimeout(watch);
        this.#watch = undefined;
        const failure = error ?? this.#cancelledWait;
        // After an error of pg's own, such as `query_timeout`, the server is still at work.
        if (!failure || isRefusal(failure)) this.#isCommitting = false;
        if (failure) reject(this.loss ?? failure);
        else resolve(showsWarnings ? replies.toSpliced(-2, 1) : replies);
      };
      if (this.loss) answer(this.loss, []);
      else this.client.query(new RoundTrip(sent, this.#tools.names, answer));
    });
  }

  readonly #noteLoss = (error: Error): void => {
    if (this.loss) return;
    this.loss = error;
    // Its body may wait for a long time yet, and must not keep a place in the pool.
    this.release();
    for (const listener of this.lossListeners) listener(error);
  };

  /** When someone cancels a commit's wait for a standby, the server reports success with only this warning. */
  readonly #noteNotice = ({ routine, message }: { routine?: string; message?: string }): void => {
    if (routine === "SyncRepWaitForLSN") this.#cancelledWait = new Error(message);
  };
}

function sendingTime(statements: readonly Statement[]): number {
  let bytes = 0;
  for (const { values = [] } of statements) for (const value of values) bytes += value?.length ?? 0;
  // In whole seconds, since Node keeps a list of timers for each duration.
  return Math.floor(bytes / LEAST_BYTES_PER_MS / 1000) * 1000;
}
