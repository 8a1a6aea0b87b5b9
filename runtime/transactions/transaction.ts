import { currentContext } from "../context/context.js";
import { CommitUnknownError, TransactionTimeoutError } from "../errors.js";
import { backgroundTimer, clearTimeout } from "../support/time.js";
import { currentCalls } from "./call.js";
import { Frame } from "./frame.js";
import type { Commit, Ending } from "./hook.js";

export type AnyFrame = Frame<Transaction>;

/** The life of a transaction, whether on one database or on several: run the body, commit or roll back, follow up. */
export abstract class Transaction implements Commit {
  readonly root: Frame<this> = new Frame(this);
  /** Goes up whenever something outside comes to rely on the work so far, which a raw ROLLBACK TO may then not undo. */
  reliances = 0;
  readonly #timeout: number;

  constructor(
    /** The name of the policy that began it. */
    readonly name: string,
    timeout: number,
  ) {
    this.#timeout = timeout;
    const { operation } = currentContext();
    const running = currentCalls().filter(({ isClosed }) => !isClosed);
    for (const call of running) if (call.innerHook) this.root.enlist(call.innerHook());
    // A call that has ended is in no list. If it has lost its key, the work that it left behind must not commit either.
    if (operation?.confirm) this.root.enlist({ beforeCommit: operation.confirm.bind(operation) });
  }

  abstract readonly kind: "local" | "two-phase";

  /** Whether writes to the database with that identity belong in this transaction. */
  abstract covers(identity: string): boolean;

  /** Whether it has given back all its connections. */
  abstract get isEnded(): boolean;

  abstract get mayHaveWritten(): boolean;

  /** Does what must come before the hooks' last step. */
  protected prepare?(): Promise<void>;

  /** Resolves only once committed. Unless it throws `CommitUnknownError`, nothing was committed. */
  protected abstract commit(): Promise<void>;

  /** Never rejects. */
  protected abstract rollback(): Promise<void>;

  /** Cuts off whatever is being waited for. */
  protected abstract interrupt(reason: TransactionTimeoutError): void;

  async run<Result>(body: () => Promise<Result>): Promise<Result> {
    const { root } = this;
    let giveUp: (reason: Error) => void;
    const inTime = <Value>(work: () => Promise<Value>): Promise<Value> =>
      new Promise((resolve, reject) => {
        giveUp = reject;
        work().then(resolve, reject);
      });
    let result: Result;
    let isCommitting = false;
    const timer = backgroundTimer(this.#timeout, () => giveUp(this.#expire(isCommitting)));
    try {
      result = await inTime(() => root.run(body));
      root.close();
      root.assertMayCommit();
      if (this.prepare) await this.prepare();
      const lastSteps = root.runBeforeCommit(this);
      if (lastSteps) await inTime(() => lastSteps);
      root.assertMayCommit();
      isCommitting = true;
      await this.commit();
    } catch (cause) {
      root.close();
      await this.rollback();
      clearTimeout(timer);
      // A `CommitUnknownError` that the body let through is about another transaction.
      const isInDoubt = isCommitting && cause instanceof CommitUnknownError;
      await this.#followUp({ outcome: isInDoubt ? "unknown" : "rolled-back", cause });
      throw cause;
    }
    clearTimeout(timer);
    if (root.hasHooks) await this.#followUp({ outcome: "committed" });
    return result;
  }

  /** Ends a transaction whose body will never run. */
  async abandon(): Promise<void> {
    await this.rollback();
    if (this.root.hasHooks) await this.#followUp({ outcome: "rolled-back" });
  }

  #expire(isCommitting: boolean): TransactionTimeoutError {
    const ending = isCommitting ? " in its commit, as when a synchronous standby is away" : ", and was rolled back";
    const error = new TransactionTimeoutError(
      `The transaction of policy "${this.name}" outlasted its timeout of ${this.#timeout} ms${ending}.`,
    );
    this.root.close();
    this.interrupt(error);
    return error;
  }

  async #followUp(ending: Ending): Promise<void> {
    for (const callback of await this.root.runAfterEnd(ending)) await callback.afterEnd?.(ending);
  }
}
