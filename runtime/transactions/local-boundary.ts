import { TransactionBoundaryError } from "../errors.js";
import { backoff, sleep } from "../support/time.js";
import { type Body, type Boundary, joinBoundary, plainBoundary } from "./boundary.js";
import { currentFrames } from "./current-frames.js";
import type { Isolation, TransactionPolicy } from "./driver.js";
import { frameOn, isLocal, LocalTransaction } from "./local-transaction.js";
import { inSavepoint } from "./savepoint.js";

const STRICTNESS: Record<Isolation, number> = { "read committed": 0, "repeatable read": 1, serializable: 2 };

/** The boundary that `policy` draws here. It throws where the policy cannot be honoured. */
export function localBoundary(policy: TransactionPolicy): Boundary {
  const [innermost] = currentFrames();
  const refusal = (fault: string): Error =>
    new TransactionBoundaryError(`Transaction policy "${policy.name}" ${fault}`);
  if (!innermost) {
    if (policy.nesting === "mandatory") throw refusal('has nesting: "mandatory", but no transaction is open.');
    return new OutermostBoundary(policy);
  }
  if (!innermost.isClosed && !isLocal(innermost)) {
    throw refusal("cannot be used inside a @ResourceTransaction. Use its connection(participant).");
  }
  if (policy.nesting === "new") return new OutermostBoundary(policy);

  // Work that outlived a body is refused, not given a transaction: it may be the rest of one that rolled back.
  innermost.assertOpen();
  const frame = frameOn(policy.database);
  if (!frame) {
    throw refusal(
      `cannot join the open transaction of "${innermost.transaction.name}", which has another database, role or search_path. Use ` +
        'nesting: "new" for a separate commit, or @ResourceTransaction for one commit across both.',
    );
  }
  frame.assertOpen();
  const open = frame.transaction.policy.isolation ?? frame.transaction.policy.database.defaultIsolation;
  if (policy.isolation && STRICTNESS[policy.isolation] > STRICTNESS[open]) {
    throw refusal(`asks for ${policy.isolation}, but the open transaction is only ${open}.`);
  }
  return policy.nesting === "savepoint"
    ? plainBoundary("savepoint", frame, (body) => inSavepoint(frame, body))
    : joinBoundary(frame);
}

export class OutermostBoundary implements Boundary {
  readonly kind = "outermost";
  #next: LocalTransaction | undefined;
  #entered: LocalTransaction | undefined;

  constructor(readonly policy: TransactionPolicy) {
    policy.database.assertNotOverloaded?.();
  }

  /** The transaction that `enter` will run its body in. */
  get next(): LocalTransaction {
    this.#next ??= new LocalTransaction(this.policy);
    return this.#next;
  }

  /** Ends `next` unused. Nothing was written, so the caller need not wait for the rollback. */
  discardNext(): void {
    void this.#next?.abandon();
    this.#next = undefined;
  }

  enter<Result>(body: Body<Result>): Promise<Result> {
    const transaction = this.next;
    this.#next = undefined;
    return transaction.connection.begin().then(
      () => {
        this.#entered = transaction;
        return transaction.run(body);
      },
      (error) => transaction.abandon().then(() => Promise.reject(error)),
    );
  }

  retrying<Result>(attempt: Body<Result>): Promise<Result> {
    return this.policy.retries === 0 ? attempt() : this.#retry(attempt);
  }

  async #retry<Result>(attempt: Body<Result>): Promise<Result> {
    for (let retries = 0; ; retries++) {
      this.#entered = undefined;
      try {
        return await attempt();
      } catch (error) {
        if (retries >= this.policy.retries || !this.#endedInConflict(error)) throw error;
      }
      await sleep(backoff(retries));
    }
  }

  #endedInConflict(error: unknown): boolean {
    const { database } = this.policy;
    if (!this.#entered) return false;
    // The body may have caught the conflict and thrown an error of its own.
    return database.isConflict(error) || database.isConflict(this.#entered.connection.failure);
  }
}
