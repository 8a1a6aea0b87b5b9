import type { Call } from "../context/call.js";
import { currentContext } from "../context/context.js";
import { CommitUnknownError, TransactionTimeoutError } from "../errors.js";
import { backgroundTimer, clearTimeout } from "../support/time.js";
import { runCallbacks } from "./callbacks.js";
import type { Database } from "./database.js";
import { type Ending, Frame } from "./frame.js";
import { KeysInUse } from "./keys-in-use.js";

/** The life of a transaction, whether on one database or on several: run the body, commit or roll back, follow up. */
export abstract class Transaction {
  readonly root: Frame = new Frame(this);
  readonly keys = new KeysInUse();
  readonly #timeout: number;
  /** Set by this transaction's own lost commit, not by a `CommitUnknownError` that its body let through. */
  #isInDoubt = false;

  constructor(
    /** The name of the policy that began it. */
    readonly name: string,
    timeout: number,
  ) {
    this.#timeout = timeout;
  }

  /** Whether writes to `database` belong in this transaction. */
  abstract covers(database: Database): boolean;

  /** Whether it has given back all its connections. */
  abstract get isEnded(): boolean;

  /** Whether a commit could change anything. */
  protected abstract get mayHaveWritten(): boolean;

  /** Resolves only once committed. Unless it throws `CommitUnknownError`, nothing was committed. */
  protected abstract commit(): Promise<void>;

  /** Never rejects. */
  protected abstract rollback(): Promise<void>;

  /** Dooms the transaction, and cuts off whatever is being waited for. */
  protected abstract interrupt(reason: TransactionTimeoutError): void;

  async run<Result>(body: () => Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout | undefined;
    let result: Result;
    try {
      result = await new Promise<Result>((resolve, reject) => {
        timer = backgroundTimer(this.#timeout, () => reject(this.#expire()));
        this.root.run(body).then(resolve, reject);
      });
      await this.#finish();
    } catch (cause) {
      this.root.close();
      await this.rollback();
      clearTimeout(timer);
      await this.#followUp({ outcome: this.#isInDoubt ? "unknown" : "rolled-back", cause });
      throw cause;
    }
    clearTimeout(timer);
    if (this.root.hasDependents || this.root.callbacks.length > 0) await this.#followUp({ outcome: "committed" });
    return result;
  }

  async #finish(): Promise<void> {
    const { root } = this;
    root.close();
    for (const { hold } of root.dependents) {
      await hold.confirm().catch((cause) => root.markRollbackOnly("a lease that it depends on was lost", cause));
    }
    if (root.doom) throw root.doom;

    const callers = this.mayHaveWritten ? surroundingCalls() : [];
    for (const call of callers) call.commits++;
    try {
      await this.commit();
    } catch (error) {
      this.#isInDoubt = error instanceof CommitUnknownError;
      for (const call of callers) {
        if (this.#isInDoubt) call.isInDoubt = true;
        else call.commits--;
      }
      throw error;
    }
  }

  #expire(): TransactionTimeoutError {
    const error = new TransactionTimeoutError(
      `The transaction of policy "${this.name}" outlasted its timeout of ${this.#timeout} ms, and was rolled back.`,
    );
    this.root.close();
    this.interrupt(error);
    return error;
  }

  async #followUp(ending: Ending): Promise<void> {
    await this.root.settleDependents(ending);
    if (this.root.callbacks.length > 0) await runCallbacks(this.root, ending);
  }
}

function surroundingCalls(): Call[] {
  const calls: Call[] = [];
  for (let call = currentContext().call; call; call = call.parent) calls.push(call);
  return calls;
}
