import { currentContext } from "../context/context.js";
import { TransactionBoundaryError } from "../errors.js";
import { backoff, sleep } from "../support/time.js";
import { type Body, type Boundary, joinBoundary, plainBoundary } from "./boundary.js";
import { ISOLATION_LEVELS, type Isolation, type Reply, type Statement } from "./database.js";
import { LocalTransaction } from "./local-transaction.js";
import type { TransactionPolicy } from "./policy.js";
import { inSavepoint } from "./savepoint.js";
import { isConflict } from "./sql-state.js";

/** The boundary that `policy` draws here. It throws where the policy cannot be honoured. */
export function localBoundary(policy: TransactionPolicy): Boundary {
  const { frame: innermost } = currentContext();
  const refusal = (fault: string): Error =>
    new TransactionBoundaryError(`Transaction policy "${policy.name}" ${fault}`);
  if (!innermost) {
    if (policy.nesting === "mandatory") throw refusal('has nesting: "mandatory", but no transaction is open.');
    return new OutermostBoundary(policy);
  }
  if (!(innermost.transaction instanceof LocalTransaction) && !innermost.isClosed) {
    throw refusal("cannot be used inside a @ResourceTransaction. Use its connection(participant).");
  }
  if (policy.nesting === "new") return new OutermostBoundary(policy);

  // Work that outlived a body is refused, not given a transaction: it may be the rest of one that rolled back.
  innermost.assertOpen();
  const frame = LocalTransaction.frameOn(policy.database);
  if (!frame) {
    throw refusal(
      `cannot join the open transaction of "${innermost.transaction.name}", which has another database, role or search_path. Use ` +
        'nesting: "new" for a separate commit, or @ResourceTransaction for one commit across both.',
    );
  }
  frame.assertOpen();
  const open = frame.transaction.policy.isolation ?? frame.transaction.policy.database.defaultIsolation;
  if (policy.isolation && strictness(policy.isolation) > strictness(open)) {
    throw refusal(`asks for ${policy.isolation}, but the open transaction is only ${open}.`);
  }
  return policy.nesting === "savepoint"
    ? plainBoundary("savepoint", frame, (body) => inSavepoint(frame, body))
    : joinBoundary(frame);
}

function strictness(isolation: Isolation): number {
  return ISOLATION_LEVELS.indexOf(isolation);
}

export class OutermostBoundary implements Boundary {
  readonly kind = "outermost";
  #latest: LocalTransaction | undefined;

  constructor(readonly policy: TransactionPolicy) {}

  /** `first` goes out with BEGIN. */
  begin(first?: Statement): Promise<[LocalTransaction, Reply | undefined]> {
    const { database, isolation, readOnly } = this.policy;
    const text = `begin${isolation ? ` isolation level ${isolation}` : ""}${readOnly ? " read only" : ""}`;
    const begin: Statement = { text, isFrequent: true };
    return database.begin(first ? [begin, first] : [begin]).then(({ session, replies }) => {
      this.#latest = new LocalTransaction(this.policy, session);
      return [this.#latest, replies[1]];
    });
  }

  enter<Result>(body: Body<Result>): Promise<Result> {
    return this.begin().then(([transaction]) => transaction.run(body));
  }

  retrying<Result>(attempt: Body<Result>): Promise<Result> {
    return this.policy.retries === 0 ? attempt() : this.#retry(attempt);
  }

  async #retry<Result>(attempt: Body<Result>): Promise<Result> {
    for (let retries = 0; ; retries++) {
      this.#latest = undefined;
      try {
        return await attempt();
      } catch (error) {
        if (retries >= this.policy.retries || !this.#endedInConflict(error)) throw error;
      }
      await sleep(backoff(retries));
    }
  }

  #endedInConflict(error: unknown): boolean {
    // The body may have caught the conflict and thrown an error of its own.
    return this.#latest !== undefined && (isConflict(error) || isConflict(this.#latest.connection.failure));
  }
}
