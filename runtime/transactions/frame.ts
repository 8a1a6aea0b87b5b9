import type { Call } from "../context/call.js";
import { type Context, currentContext, runIn } from "../context/context.js";
import { TransactionClosedError, TransactionRolledBackError } from "../errors.js";
import type { Hold } from "../records/hold.js";
import type { Settlement } from "../records/store.js";
import { Semaphore } from "../support/semaphore.js";
import { messageOf } from "../support/warn.js";
import type { Transaction } from "./transaction.js";

/** A record whose fate follows a frame's. */
interface Dependent {
  readonly hold: Hold;
  /** What a commit makes of the record. */
  readonly settlement: Settlement;
  follow(ending: Ending): Promise<void>;
}

export interface Ending {
  readonly outcome: "committed" | "rolled-back" | "unknown";
  readonly cause?: unknown;
}

export interface Callback {
  readonly on: readonly Ending["outcome"][];
  readonly context: Context;
  readonly action: () => unknown;
}

/** What commits or rolls back as one: a whole transaction, or a savepoint in it. */
export class Frame {
  /** The frame that was innermost when this one opened. It may belong to another transaction. */
  readonly outer: Frame | undefined = currentContext().frame;
  readonly dependents: Dependent[] = [];
  readonly callbacks: Callback[] = [];
  readonly runningCalls = new Set<Call>();
  /** The latest savepoint under this frame. Only one is open at a time. */
  #child: Frame | undefined;
  #turns: Semaphore | undefined;
  #doom: TransactionRolledBackError | undefined;
  #isClosed = false;

  constructor(
    readonly transaction: Transaction,
    readonly parent?: Frame,
  ) {
    if (parent) parent.#child = this;
  }

  get isClosed(): boolean {
    return this.#isClosed || (this.parent?.isClosed ?? false);
  }

  /** Why this frame can only roll back, if so. */
  get doom(): TransactionRolledBackError | undefined {
    return this.#doom;
  }

  run<Result>(body: () => Result): Result {
    const { tenant, call } = currentContext();
    return runIn({ tenant, call, frame: this }, body);
  }

  /** This frame or the nearest one round it that passes `test`. */
  nearest(test: (transaction: Transaction) => boolean): Frame | undefined {
    return test(this.transaction) ? this : this.outer?.nearest(test);
  }

  nearestOf(transaction: Transaction): Frame | undefined {
    return this.transaction === transaction ? this : this.outer?.nearestOf(transaction);
  }

  assertOpen(): void {
    if (!this.isClosed) return;
    throw new TransactionClosedError(
      `The transaction of policy "${this.transaction.name}" was used after its body had settled. Await all work inside ` +
        "the body, or start it from afterCommit.",
    );
  }

  /** Notes that the calls round the running code depend on this frame, which must be open. */
  use(): void {
    const { call, frame } = currentContext();
    if (frame?.nearestOf(this.transaction)) {
      for (let each = call; each; each = each.parent) each.noteUse(this);
    } else {
      // A library has dropped the async context, so this could be any of them.
      for (const each of this.runningCalls) each.noteUse(this);
    }
    this.assertOpen();
  }

  markRollbackOnly(reason: string, cause?: unknown): void {
    const detail = cause === undefined ? "" : `: ${messageOf(cause)}`;
    const message = `The transaction of policy "${this.transaction.name}" was rolled back, because ${reason}${detail}`;
    this.condemn(new TransactionRolledBackError(message, { cause }));
  }

  condemn(doom: TransactionRolledBackError): void {
    this.#doom ??= doom;
  }

  /** The body has settled. */
  close(): void {
    this.#isClosed = true;
    for (const call of this.runningCalls) {
      if (call.usedFrames.includes(this)) this.markRollbackOnly("a call that had used it was still running");
    }
  }

  /** Runs `action` when no savepoint is open under this frame, since rolling that back would undo it too. */
  inTurn<Result>(action: () => Promise<Result>): Promise<Result> {
    if (!this.#turns || this.#turns.hasRoom) return action();
    // The turn is needed only to start the action, not to wait for it.
    return this.exclusively(async () => [action()] as const).then(([result]) => result);
  }

  /** Keeps this frame's other work out until `action` has settled. */
  async exclusively<Result>(action: () => Promise<Result>): Promise<Result> {
    this.#turns ??= new Semaphore(1);
    await this.#turns.take();
    try {
      this.assertOpen();
      return await action();
    } finally {
      this.#turns.give();
    }
  }

  get hasDependents(): boolean {
    return this.dependents.length > 0 || (this.#child?.hasDependents ?? false);
  }

  /** A savepoint whose body is still running has been rolled back with this frame, so its records go too. */
  async settleDependents(ending: Ending): Promise<void> {
    const following = this.dependents.splice(0).map((dependent) => dependent.follow(ending));
    if (this.#child) following.push(this.#child.settleDependents(ending));
    await Promise.all(following);
  }
}
