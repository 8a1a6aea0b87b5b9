import { currentContext } from "../context/context.js";
import { TransactionBoundaryError } from "../errors.js";
import { Hold } from "../records/hold.js";
import type { RecordRequest, TransactionalRecords } from "../records/store.js";
import { type Body, type Boundary, joinBoundary } from "../transactions/boundary.js";
import { OutermostBoundary } from "../transactions/local-boundary.js";
import { type LocalFrame, LocalTransaction } from "../transactions/local-transaction.js";
import type { TransactionPolicy } from "../transactions/policy.js";
import { inSavepoint } from "../transactions/savepoint.js";
import { claimAndRun } from "./claim-and-run.js";
import { claimingInside, claimingWithBegin } from "./joined-claims.js";
import type { Outcomes } from "./outcomes.js";
import { reserveKey } from "./reserve-key.js";
import { type HeldRun, runHeld, unwrap } from "./run-held.js";

/** A call whose record is written in the open transaction: the method's own, or its caller's. */
export async function runJoined(
  outcomes: Outcomes,
  request: RecordRequest,
  boundary: Boundary | undefined,
  body: Body<unknown>,
): Promise<unknown> {
  const { engine } = outcomes;
  if (boundary instanceof OutermostBoundary) {
    const records = recordsUnder(boundary.policy, outcomes, request);
    // Before the wait for a duplicate's claim, which may itself be waiting for the caller's connection.
    records.database.assertSpareConnection();
    const hold = await engine.acquire(request, claimingWithBegin(engine, records, boundary));
    if (!(hold instanceof Hold)) return outcomes.replay(request, hold);
    const { frame } = hold;
    return unwrap(
      await frame.transaction.run(() => runClaimed({ hold, outcomes, ownFrame: frame, claimFrame: frame }, body)),
    );
  }

  const open = boundary?.frame ?? currentContext().frame;
  open?.assertOpen();
  const policy = open?.transaction instanceof LocalTransaction ? open.transaction.policy : undefined;
  const records = recordsUnder(policy, outcomes, request);
  const joinOpen = (frame: unknown): Promise<unknown> =>
    runInside(frame as LocalFrame, records, outcomes, request, body);
  return unwrap(
    await (boundary?.kind === "savepoint" ? boundary.enter(() => joinOpen(currentContext().frame)) : joinOpen(open)),
  );
}

function runInside(
  frame: LocalFrame,
  records: TransactionalRecords,
  outcomes: Outcomes,
  request: RecordRequest,
  body: Body<unknown>,
): Promise<unknown> {
  const { engine } = outcomes;
  return claimAndRun(outcomes, request, {
    reservation: reserveKey(engine, frame, request),
    claim: () => engine.acquire(request, claimingInside(engine, records, frame)),
    boundary: joinBoundary(frame),
    run(hold, key) {
      frame.use();
      return runClaimed({ hold, outcomes, key, claimFrame: frame }, body);
    },
  });
}

function runClaimed(run: HeldRun & { readonly claimFrame: LocalFrame }, body: Body<unknown>): Promise<unknown> {
  // A final error commits its record, so the body's writes need a savepoint of their own to roll back to.
  const undoable = run.outcomes.hasFinalErrors ? () => inSavepoint(run.claimFrame, body, true) : body;
  return runHeld(run, undoable);
}

function recordsUnder(
  policy: TransactionPolicy | undefined,
  { engine }: Outcomes,
  { identity }: RecordRequest,
): TransactionalRecords {
  const records = engine.store.transactional;
  const refusal = (fault: string): Error =>
    new TransactionBoundaryError(`${identity.scope} writes its record in the open transaction, but ${fault}.`);
  if (!policy) throw refusal("no @JdbcTransaction is open. Put one on the method or on its caller");
  if (policy.database.identity !== records?.database.identity) {
    throw refusal(`that of policy "${policy.name}" is on another database than the store's`);
  }
  if (policy.readOnly) throw refusal(`that of policy "${policy.name}" is read-only`);
  return records;
}
