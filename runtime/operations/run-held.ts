import { Call } from "../context/call.js";
import { currentContext } from "../context/context.js";
import { TransactionBoundaryError } from "../errors.js";
import type { Hold } from "../records/hold.js";
import { RELEASED, type Settlement, type StoredRecord } from "../records/store.js";
import type { Body } from "../transactions/boundary.js";
import type { Ending, Frame } from "../transactions/frame.js";
import type { KeyInUse } from "../transactions/keys-in-use.js";
import type { Outcomes } from "./outcomes.js";

/** How a body ended. */
type Ended = { readonly value: unknown } | { readonly error: unknown };

export interface HeldRun {
  readonly hold: Hold;
  readonly outcomes: Outcomes;
  /** The key's entry in the surrounding transaction. */
  readonly key?: KeyInUse;
  /** The transaction or savepoint that was begun for this body. The hold outlasts it. */
  readonly ownFrame?: Frame;
  /** The frame that holds a joined claim. */
  readonly claimFrame?: Frame;
}

/** A joined call's final error. It passes through the transaction as a result, so that its record can commit. */
class FinalError {
  constructor(readonly error: unknown) {}
}

export function unwrap(result: unknown): unknown {
  if (result instanceof FinalError) throw result.error;
  return result;
}

/**
 * Runs a body under its hold. The hold is settled now, or else when the transactions that the result depends on have
 * ended. A joined call must `unwrap` what this gives.
 */
export async function runHeld(run: HeldRun, body: Body<unknown>): Promise<unknown> {
  const { hold, outcomes, key, ownFrame, claimFrame } = run;
  const call = new Call(currentContext(), hold);
  if (claimFrame) call.noteUse(claimFrame);

  let ended: Ended;
  let settlement: Settlement;
  try {
    ended = { value: await call.run(body) };
    settlement = outcomes.resolved(hold.request, ended.value);
  } catch (error) {
    ended = { error };
    settlement = call.isInDoubt ? outcomes.inDoubt(hold.request, error) : outcomes.rejected(hold.request, error);
  }
  call.finish();

  const foreign = claimFrame && call.usedFrames.find((frame) => frame !== claimFrame);
  if (foreign) {
    ended = { error: refuseSecondTransaction(hold, foreign) };
    settlement = RELEASED;
  }

  const isResult = settlement.state === "completed" || settlement.state === "failed";
  const used = isResult ? call.usedFrames : [];
  const closed = used.find((frame) => frame.isClosed);
  // A savepoint that a result does not depend on would hold its record back until the outermost commit.
  if (used.length === 0 && (!ownFrame || (isResult && ownFrame.parent))) {
    await hold.settle(settlement);
    key?.giveUp();
  } else {
    const { state, payload } = settlement;
    const { fingerprint } = hold.request;
    if (isResult && !closed) key?.publish({ state: state as StoredRecord["state"], payload, fingerprint });
    await followFrames(run, used, settlement, ended);
  }
  if ("error" in ended && !(claimFrame && isResult)) throw ended.error;
  closed?.assertOpen();
  return "error" in ended ? new FinalError(ended.error) : ended.value;
}

async function followFrames(run: HeldRun, used: Frame[], intended: Settlement, ended: Ended): Promise<void> {
  const { hold, outcomes, key, ownFrame, claimFrame } = run;
  const { request } = hold;
  const frames = ownFrame && !used.includes(ownFrame) ? [...used, ownFrame] : used;
  let unsettled = frames.length;
  let settlement = intended;

  async function follow(frame: Frame, { outcome, cause }: Ending): Promise<void> {
    if (outcome !== "committed" && used.includes(frame) && settlement.state !== "unknown") {
      if (outcome === "unknown") settlement = outcomes.inDoubt(request, cause);
      else if (claimFrame || !isOwnError(ended, cause, frame)) settlement = outcomes.rolledBack(request, cause);
    }
    if (--unsettled > 0) return;
    await hold.settle(settlement);
    key?.giveUp();
  }

  for (const frame of frames) {
    // A frame that closed under a running body has rolled back, or at least holds none of the body's later work.
    if (frame.isClosed) await follow(frame, { outcome: "rolled-back", cause: frame.doom });
    else frame.dependents.push({ hold, settlement: intended, follow: (ending) => follow(frame, ending) });
  }
}

/** A final error still stands when it is itself the reason for the rollback. */
function isOwnError(ended: Ended, cause: unknown, { doom }: Frame): boolean {
  return "error" in ended && [cause, (cause as Error | undefined)?.cause, doom?.cause].includes(ended.error);
}

/** A joined record commits with one transaction, and would stand even if the body's other one rolled back. */
function refuseSecondTransaction({ request }: Hold, other: Frame): TransactionBoundaryError {
  const error = new TransactionBoundaryError(
    `${request.identity.scope} writes its record in one transaction, but also used the open transaction of policy ` +
      `"${other.transaction.name}". Use completion: "autonomous", or @ResourceTransaction for one commit across both.`,
  );
  other.markRollbackOnly("a call that had used it was refused", error);
  return error;
}
