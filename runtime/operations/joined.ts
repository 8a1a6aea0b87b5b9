import { OncewardError, TransactionBoundaryError } from "../errors.js";
import { Claim } from "../records/claim.js";
import type { Claimant } from "../records/claimant.js";
import type { Records } from "../records/records.js";
import type { Attempt, RecordRequest, Settlement } from "../records/store.js";
import { type Boundary, joinBoundary } from "../transactions/boundary.js";
import { currentFrames } from "../transactions/current-frames.js";
import type { Connection, TransactionPolicy } from "../transactions/driver.js";
import type { OutermostBoundary } from "../transactions/local-boundary.js";
import { isLocal, type LocalFrame, type LocalTransaction } from "../transactions/local-transaction.js";
import { inSavepoint } from "../transactions/savepoint.js";
import type { Environment } from "./environment.js";
import { reserveKeyInTurn } from "./keys-in-use.js";
import type { Run } from "./run.js";
import { runOnce } from "./run-once.js";
import type { JoinedRecords } from "./store.js";
import type { Completion, ProtectedBody, Rules } from "./types.js";

/** A claim that lasts as long as a transaction, which writes its record. */
class JoinedClaim extends Claim {
  constructor(
    records: Records,
    attempt: Attempt,
    private readonly connection: Connection,
  ) {
    super(records, attempt);
    connection.whenLost((cause) => this.lose(cause));
  }

  override confirm(): Promise<void> | undefined {
    const probe = this.connection.confirm()?.catch((cause) => this.lose(cause));
    return probe ? probe.then(() => super.confirm()) : super.confirm();
  }

  async settle(settlement: Settlement): Promise<void> {
    this.end(settlement, this.isLost && settlement.state === "released" ? "lease-lost" : undefined);
  }
}

class FinalError {
  constructor(readonly error: unknown) {}
}

/** Runs a call whose record is written in the open transaction: the method's own, or its caller's. */
export async function runJoined(
  { records, store }: Environment,
  rules: Rules,
  request: RecordRequest,
  boundary: Boundary | undefined,
  body: ProtectedBody,
): Promise<unknown> {
  const own = boundary?.kind === "outermost" ? (boundary as OutermostBoundary) : undefined;
  const open = own ? undefined : (boundary?.frame ?? currentFrames()[0]);
  open?.assertOpen();
  const joined = joinedUnder(
    own?.policy ?? (open && isLocal(open) ? open.transaction.policy : undefined),
    store.joined,
    request,
  );

  function runIn(frame: LocalFrame | undefined): Promise<unknown> {
    const completion: Completion = {
      records,
      claimant: frame
        ? claimingInside(records, joined, frame)
        : claimingFirst(records, joined, own as OutermostBoundary),
      boundary: frame ? joinBoundary(frame) : own,
      reservation: frame && reserveKeyInTurn(records, frame, request),
      beforeCommit: (claim, settlement, transaction) =>
        void joined.settle((transaction as LocalTransaction).connection, claim, settlement),
      wrapFinalError: (error) => new FinalError(error),
    };
    return runOnce(rules, request, completion, (run) => runBody(rules, run, frame ?? innermost(), body));
  }

  const running = boundary?.kind === "savepoint" ? boundary.enter(() => runIn(innermost())) : runIn(open as LocalFrame);
  const result = await running;
  if (result instanceof FinalError) throw result.error;
  return result;
}

/** Claims before the body of a new transaction, which is kept only if the claim succeeds. */
function claimingFirst(records: Records, joined: JoinedRecords, boundary: OutermostBoundary): Claimant {
  // Before the wait for a duplicate, which may itself be waiting for the caller's connection.
  joined.database.assertSpareConnection();
  return {
    isShareable: true,
    isBoundedByPool: true,
    async claim(attempt) {
      const { connection } = boundary.next;
      let claim: Claim | undefined;
      try {
        const record = await joined.claim(connection, attempt);
        if (record) return record;
        claim = new JoinedClaim(records, attempt, connection);
        return claim;
      } finally {
        if (!claim) boundary.discardNext();
      }
    },
  };
}

/** Claims inside a transaction whose body is already running. */
function claimingInside(records: Records, joined: JoinedRecords, frame: LocalFrame): Claimant {
  const { connection } = frame.transaction;
  return {
    isShareable: false,
    async claim(attempt) {
      frame.assertOpen();
      try {
        const record = await frame.inTurn(() => joined.claim(connection, attempt));
        return record ?? new JoinedClaim(records, attempt, connection);
      } catch (error) {
        if (error instanceof OncewardError) throw error;
        throw frame.markRollbackOnly(`a key of ${attempt.request.identity.scope} could not be claimed in it`, error);
      }
    },
  };
}

async function runBody(rules: Rules, run: Run, frame: LocalFrame, body: ProtectedBody): Promise<unknown> {
  const { root } = frame.transaction;
  frame.use();
  // The claim ends with the transaction, so its duplicates need not wait for a body that is still running.
  root.enlist({ afterEnd: () => (run.isClosed ? undefined : run.claim.lose(root.rollbackReason)) });
  try {
    // A final error commits its record, so the body's writes need a savepoint of their own to roll back to.
    return await (rules.hasFinalErrors
      ? inSavepoint(frame, () => refusingTransient(frame, () => body(run)), { reportsRollback: true })
      : body(run));
  } finally {
    refuseSecondTransaction(run, frame);
  }
}

/** The body may turn a conflict or a time-out into an error of its own, which must not be recorded as final. */
function refusingTransient(frame: LocalFrame, body: () => Promise<unknown>): Promise<unknown> {
  const { connection, policy } = frame.transaction;
  return body().catch((error) => {
    const { failure } = connection;
    if (policy.database.isTransient(failure)) frame.markRollbackOnly("a statement in it had failed", failure);
    throw error;
  });
}

/** A joined record commits with one transaction, and would stand even if the body's other one rolled back. */
function refuseSecondTransaction(run: Run, frame: LocalFrame): void {
  const other = currentFrames().find((each) => each !== frame && run.hasUsed(each));
  if (!other) return;
  const error = new TransactionBoundaryError(
    `${run.claim.request.identity.scope} writes its record in one transaction, but also used the open transaction of ` +
      `policy "${other.transaction.name}". Use completion: "autonomous", or @ResourceTransaction for one commit across both.`,
  );
  for (const each of [frame, other]) each.markRollbackOnly("a call that had used it was refused", error);
  throw error;
}

function joinedUnder(
  policy: TransactionPolicy | undefined,
  joined: JoinedRecords | undefined,
  { identity }: RecordRequest,
): JoinedRecords {
  const refusal = (fault: string): Error =>
    new TransactionBoundaryError(`${identity.scope} writes its record in the open transaction, but ${fault}.`);
  if (!policy) throw refusal("no @JdbcTransaction is open. Put one on the method or on its caller");
  if (policy.database.identity !== joined?.database.identity) {
    throw refusal(`that of policy "${policy.name}" is on another database than the store's`);
  }
  if (policy.readOnly) throw refusal(`that of policy "${policy.name}" is read-only`);
  return joined;
}

function innermost(): LocalFrame {
  return currentFrames()[0] as LocalFrame;
}
