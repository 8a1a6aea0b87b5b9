import { currentContext, runIn } from "../context/context.js";
import type { Scope } from "../context/types.js";
import { TransactionClosedError, TransactionRolledBackError } from "../errors.js";
import { Semaphore } from "../support/semaphore.js";
import { messageOf } from "../support/warn.js";
import { type Call, currentCalls } from "./call.js";
import type { Commit, Ending, Hook } from "./hook.js";

interface Named {
  /** The name of the policy that began the transaction. */
  readonly name: string;
}

/** What commits or rolls back as one: a whole transaction, or a savepoint in it. */
export class Frame<Owner extends Named> implements Scope {
  readonly runningCalls = new Set<Call>();
  readonly #hooks: Hook[] = [];
  /** The latest savepoint under this frame. Only one is open at a time. */
  #child: Frame<Owner> | undefined;
  #turns: Semaphore | undefined;
  #rollbackReason: TransactionRolledBackError | undefined;
  #isClosed = false;

  constructor(
    readonly transaction: Owner,
    /** Undefined unless this is a savepoint. */
    readonly parent?: Frame<Owner>,
  ) {
    parent?.addChild(this);
  }

  /** A method, since the parent may be of another copy of this class, whose private fields this one cannot reach. */
  addChild(savepoint: Frame<Owner>): void {
    this.#child = savepoint;
  }

  get isClosed(): boolean {
    return this.#isClosed || (this.parent?.isClosed ?? false);
  }

  /** Set once the frame is rollback-only. */
  get rollbackReason(): TransactionRolledBackError | undefined {
    return this.#rollbackReason;
  }

  /** Makes `hook` share this frame's fate. When a savepoint is released, its hooks pass to its parent. */
  enlist(hook: Hook): void {
    this.#hooks.push(hook);
  }

  run<Result>(body: () => Result): Result {
    // Work that a closed frame left behind must still be refused, unless a nearer frame of that policy takes its place.
    const { name } = this.transaction;
    const outer = framesAround().filter((frame) => !frame.isClosed || frame.transaction.name !== name);
    return runIn({ ...currentContext(), frames: [this, ...outer] }, body);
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
    const { transaction } = this;
    // Where a library has dropped the async context, any of the frame's calls could be the one.
    const hasContext = framesAround().some((frame) => frame.transaction === transaction);
    for (const call of hasContext ? currentCalls() : this.runningCalls) call.noteUse(transaction);
    this.assertOpen();
  }

  /** `reason` completes "…was rolled back, because". The first reason stands, and is given back. */
  markRollbackOnly(reason: string, cause?: unknown): TransactionRolledBackError {
    const detail = cause === undefined ? "" : `: ${messageOf(cause)}`;
    const message = `The transaction of policy "${this.transaction.name}" was rolled back, because ${reason}${detail}`;
    return this.markRollbackOnlyWith(new TransactionRolledBackError(message, { cause }));
  }

  markRollbackOnlyWith(reason: TransactionRolledBackError): TransactionRolledBackError {
    this.#rollbackReason ??= reason;
    return this.#rollbackReason;
  }

  assertMayCommit(): void {
    if (this.#rollbackReason) throw this.#rollbackReason;
  }

  /** The body has settled. */
  close(): void {
    this.#isClosed = true;
    for (const call of this.runningCalls) {
      if (call.hasUsed(this)) this.markRollbackOnly("a call that had used it was still running");
    }
  }

  /** Runs `action` when no savepoint is open under this frame, since rolling that back would undo it too. */
  inTurn<Result>(action: () => Promise<Result>): Promise<Result> {
    if (!this.#turns || this.#turns.hasFreePermit) return action();
    // The turn is needed only to start the action, not to wait for it.
    return this.exclusively(async () => [action()] as const).then(([result]) => result);
  }

  /** Keeps this frame's other work out until `action` has settled. */
  async exclusively<Result>(action: () => Promise<Result>): Promise<Result> {
    this.#turns ??= new Semaphore(1);
    await this.#turns.acquire();
    try {
      this.assertOpen();
      return await action();
    } finally {
      this.#turns.release();
    }
  }

  get hasHooks(): boolean {
    return this.#hooks.length > 0 || (this.#child?.hasHooks ?? false);
  }

  /** Undefined if no hook has anything to wait for. A hook that fails makes the frame rollback-only. */
  runBeforeCommit(commit: Commit): Promise<unknown> | undefined {
    const refuse = (cause: unknown): unknown => this.markRollbackOnly("a step before its commit failed", cause);
    return allOf(this.#hooks.map((hook) => hook.beforeCommit?.(commit)?.catch(refuse)));
  }

  /** Tells the hooks how the frame ended, and gives the callbacks, which it has not run. */
  async runAfterEnd(ending: Ending): Promise<Hook[]> {
    const hooks = this.takeHooks();
    const following = hooks.map((hook): unknown => !hook.isCallback && hook.afterEnd?.(ending));
    // A savepoint whose body is still running has been rolled back with this frame.
    if (this.#child) following.push(this.#child.runAfterEnd(ending));
    await allOf(following);
    return hooks.filter(({ isCallback }) => isCallback);
  }

  takeHooks(): Hook[] {
    return this.#hooks.splice(0);
  }
}

/** Most steps end at once, and each promise costs time wherever there is an async context. */
function allOf(steps: readonly unknown[]): Promise<unknown> | undefined {
  const pending = steps.filter(Boolean);
  return pending.length > 1 ? Promise.all(pending) : (pending[0] as Promise<unknown> | undefined);
}

function framesAround(): readonly Frame<Named>[] {
  return currentContext().frames as Frame<Named>[];
}
