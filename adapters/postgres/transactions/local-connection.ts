import { performance } from "node:perf_hooks";
import { CommitUnknownError, LeaseLostError, OncewardError } from "../../../runtime/errors.js";
import { ignore } from "../../../runtime/support/deferred.js";
import { backgroundTimer, clearTimeout, within } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Connection, Savepoint, TransactionPolicy } from "../../../runtime/transactions/driver.js";
import type { Transaction } from "../../../runtime/transactions/transaction.js";
import type { Server } from "../connection/server.js";
import type { Session } from "../connection/session.js";
import { endsConnection, isRefusal } from "../sql/sql-state.js";
import { COMMIT, type Reply, type Statement } from "../sql/statements.js";
import { GuardedConnection } from "./guarded-connection.js";

const PINGS_PER_LEASE = 3;

/** The connection of a `@JdbcTransaction`. */
export class LocalConnection extends GuardedConnection implements Connection {
  /** The ids of the records whose advisory locks it has asked for. */
  readonly lockedIds = new Set<string>();
  readonly timeout: number;
  /** The shortest lease of its joined calls. The server ends a transaction that it has not heard from for that long. */
  lease = Number.POSITIVE_INFINITY;
  /** When the transaction was last known to be open. */
  #aliveAt = 0;
  #pingTimer: NodeJS.Timeout | undefined;
  readonly #begin: Statement;
  readonly #withCommit: Statement[] = [];

  constructor(transaction: Transaction, server: Server, { isolation, readOnly, timeout }: TransactionPolicy) {
    super(transaction, server);
    this.timeout = timeout;
    const text = `begin${isolation ? ` isolation level ${isolation}` : ""}${readOnly ? " read only" : ""}`;
    this.#begin = { text, isFrequent: true };
  }

  get isEnded(): boolean {
    return this.session === undefined;
  }

  async begin(): Promise<void> {
    if (!this.isTouched) this.adopt(await this.open());
  }

  /** Sends one of the runtime's statements: with BEGIN, if it is the first. */
  async sendOwn(statement: Statement): Promise<Reply> {
    if (this.isTouched) return await this.sendAsOwner(statement);
    const { session, replies } = await this.server.begin([this.#begin, statement]);
    this.adopt(session);
    return replies[1] as Reply;
  }

  /** Keeps the transaction, and so its keys, for as long as this process lives, however long its body waits. */
  keepAlive(lease: number): void {
    if (lease >= this.lease) return;
    this.lease = lease;
    this.#aliveAt = performance.now();
    clearTimeout(this.#pingTimer);
    this.#pingTimer = backgroundTimer(lease / PINGS_PER_LEASE, () => this.#beat());
  }

  confirm(): Promise<unknown> | undefined {
    const sentAt = performance.now();
    if (!this.#pingTimer || sentAt - this.#aliveAt < this.lease) return undefined;
    return this.ping().then(() => {
      this.#aliveAt = sentAt;
    });
  }

  async #beat(): Promise<void> {
    this.#pingTimer?.refresh();
    const sentAt = performance.now();
    // The server does not count the time of a statement as idle, unless this process has stalled past its end.
    if (!this.isIdle && sentAt - this.#aliveAt < this.lease) this.#aliveAt = sentAt;
    if (!this.isIdle) return;
    if (await within(this.lease, this.ping()).catch(ignore)) this.#aliveAt = sentAt;
    else this.session?.discard(new Error("the server did not answer"));
  }

  override release(): void {
    clearTimeout(this.#pingTimer);
    this.#pingTimer = undefined;
    super.release();
  }

  sendWithCommit(statement: Statement): void {
    this.#withCommit.push(statement);
  }

  async savepoint(): Promise<Savepoint> {
    const name = this.uniqueName();
    const send = (...commands: string[]): Promise<unknown> =>
      this.send(commands.map((command) => ({ text: `${command} ${name}` })));
    await send("savepoint");
    return {
      release: () => send("release savepoint"),
      rollback: () => send("rollback to savepoint", "release savepoint"),
    };
  }

  async commit(): Promise<void> {
    const statements = this.#withCommit.length > 0 ? [...this.asOwner(this.#withCommit), COMMIT] : [COMMIT];
    let mayHaveCommitted = false;
    let replies: Reply[];
    try {
      replies = await this.enqueue((session) => {
        if (this.failure) throw this.failure;
        return session.send(statements).catch((error) => {
          mayHaveCommitted = !isRefusal(error);
          throw error;
        });
      });
    } catch (cause) {
      if (!mayHaveCommitted) throw cause;
      this.interrupt(cause as Error);
      const message = `No reply came to the COMMIT of policy "${this.transaction.name}": it may have committed.`;
      throw new CommitUnknownError(message, { cause });
    }
    // In a failed transaction, COMMIT answers with the tag ROLLBACK and no error.
    if (replies.at(-1)?.tag !== "COMMIT") throw new Error("a statement in it had failed");
    this.release();
  }

  whenLost(listener: (cause: Error) => void): void {
    const { session } = this;
    if (session?.loss) listener(session.loss);
    else session?.lossListeners.push(listener);
  }

  protected override translateError(error: unknown): unknown {
    const hasEnded = this.session?.loss !== undefined || endsConnection(error);
    if (!hasEnded || this.lease === Number.POSITIVE_INFINITY || error instanceof OncewardError) return error;
    return new LeaseLostError(
      `The connection of policy "${this.transaction.name}" ended, and its joined calls' \`lease\` with it: ` +
        `${messageOf(error)}. The server ends it if this process stalls for longer than that.`,
      { cause: error },
    );
  }

  protected async open(): Promise<Session> {
    return (await this.server.begin([this.#begin])).session;
  }
}
