import { currentContext } from "../context/context.js";
import { CommitUnknownError, LimitExceededError, type TransactionTimeoutError } from "../errors.js";
import type { Hold } from "../records/hold.js";
import type { TransactionalRecords } from "../records/store.js";
import { attach } from "../support/attach.js";
import type { Database, Session, Statement } from "./database.js";
import type { Frame } from "./frame.js";
import { GuardedConnection } from "./guarded-connection.js";
import type { TransactionPolicy } from "./policy.js";
import { isRefusal } from "./sql-state.js";
import { COMMIT } from "./statements.js";
import { Transaction } from "./transaction.js";

/** Each takes a slot in the server's lock table, and a full table fails other connections too. */
const MAX_JOINED_KEYS = 1000;

/** One connection and one transaction. */
export class LocalTransaction extends Transaction {
  readonly connection: GuardedConnection;
  readonly #joinedHolds = new Set<Hold>();
  readonly #joinedIds = new Set<string>();
  #records: TransactionalRecords | undefined;

  /** `session` has begun the transaction. */
  constructor(
    readonly policy: TransactionPolicy,
    session: Session,
  ) {
    super(policy.name, policy.timeout);
    this.connection = new GuardedConnection(this, policy.database, session);
    attach(session, {
      onLoss: (error) => {
        for (const hold of this.#joinedHolds) hold.lose(error);
      },
    });
  }

  /** The innermost frame on `database` round the running code. It may have closed. */
  static frameOn(database: Database): LocalFrame | undefined {
    return currentContext().frame?.nearest(
      (transaction) =>
        transaction instanceof LocalTransaction &&
        transaction.covers(database) &&
        transaction.policy.database.profile === database.profile,
    ) as LocalFrame | undefined;
  }

  covers(database: Database): boolean {
    return database.identity === this.policy.database.identity;
  }

  get isEnded(): boolean {
    return this.connection.session === undefined;
  }

  /** Counts a key that is about to be claimed in this transaction. */
  admitJoinedKey(id: string): void {
    if (this.#joinedIds.size >= MAX_JOINED_KEYS && !this.#joinedIds.has(id)) {
      throw new LimitExceededError(`One transaction can hold ${MAX_JOINED_KEYS} joined keys. Use smaller batches.`);
    }
    this.#joinedIds.add(id);
  }

  /** The record of `hold` will go out with COMMIT. */
  addJoinedHold(hold: Hold, records: TransactionalRecords): void {
    this.#joinedHolds.add(hold);
    this.#records = records;
  }

  protected get mayHaveWritten(): boolean {
    return this.connection.isUsed && !this.policy.readOnly;
  }

  protected async commit(): Promise<void> {
    const statements = [...this.#recordWrites(), COMMIT];
    let isSent = false;
    try {
      const replies = await this.connection.enqueue((session) => {
        if (this.connection.failure) throw this.connection.failure;
        isSent = true;
        return session.send(statements);
      });
      // In a failed transaction, COMMIT answers with the tag ROLLBACK and no error.
      if (replies.at(-1)?.tag !== "COMMIT") {
        isSent = false;
        throw new Error("a statement in it had failed");
      }
    } catch (cause) {
      if (isSent && !isRefusal(cause)) {
        this.connection.interrupt(cause as Error);
        throw new CommitUnknownError(`No reply came to the COMMIT of policy "${this.name}": it may have committed.`, {
          cause,
        });
      }
      this.root.markRollbackOnly("it could not commit", cause);
      throw this.root.doom;
    }
    this.connection.release();
  }

  protected rollback(): Promise<void> {
    // The claims of bodies that are still running end here, and their duplicates need not wait for those bodies.
    for (const { hold } of this.root.runningCalls) if (hold && this.#joinedHolds.has(hold)) hold.lose(this.root.doom);
    return this.connection.rollback();
  }

  protected interrupt(reason: TransactionTimeoutError): void {
    this.root.condemn(reason);
    this.connection.interrupt(reason);
  }

  #recordWrites(): readonly Statement[] {
    const records = this.#records;
    if (!records) return [];
    const joined = this.root.dependents.filter(({ hold }) => this.#joinedHolds.has(hold));
    return this.connection.asOwner(joined.map(({ hold, settlement }) => records.joinedSettle(hold, settlement)));
  }
}

export type LocalFrame = Frame & { readonly transaction: LocalTransaction };
