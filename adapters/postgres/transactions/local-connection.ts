import { CommitUnknownError } from "../../../runtime/errors.js";
import type { Connection, Savepoint, TransactionPolicy } from "../../../runtime/transactions/driver.js";
import type { Transaction } from "../../../runtime/transactions/transaction.js";
import type { Server } from "../connection/server.js";
import type { Session } from "../connection/session.js";
import { isRefusal } from "../sql/sql-state.js";
import { COMMIT, type Reply, type Statement } from "../sql/statements.js";
import { GuardedConnection } from "./guarded-connection.js";

/** The connection of a `@JdbcTransaction`. */
export class LocalConnection extends GuardedConnection implements Connection {
  /** The ids of the records whose advisory locks it has asked for. */
  readonly lockedIds = new Set<string>();
  readonly #begin: Statement;
  readonly #withCommit: Statement[] = [];

  constructor(transaction: Transaction, server: Server, { isolation, readOnly }: TransactionPolicy) {
    super(transaction, server);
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
    let isSent = false;
    let replies: Reply[];
    try {
      replies = await this.enqueue((session) => {
        if (this.failure) throw this.failure;
        isSent = true;
        return session.send(statements);
      });
    } catch (cause) {
      if (!isSent || isRefusal(cause)) throw cause;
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

  protected async open(): Promise<Session> {
    return (await this.server.begin([this.#begin])).session;
  }
}
