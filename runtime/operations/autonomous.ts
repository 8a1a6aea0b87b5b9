import { TransactionBoundaryError } from "../errors.js";
import type { Claim } from "../records/claim.js";
import type { Lease } from "../records/lease.js";
import type { PendingDecision, RecordRequest, Settlement } from "../records/store.js";
import type { Boundary } from "../transactions/boundary.js";
import { currentFrames } from "../transactions/current-frames.js";
import type { Transaction } from "../transactions/transaction.js";
import type { Environment } from "./environment.js";
import { reserveKey } from "./keys-in-use.js";
import type { Completion } from "./types.js";

/** A transaction whose commit is a decision that recovery can follow. */
export interface DecidedTransaction {
  /** Says that a record in the store will await the decision, and gives the name of that. */
  addAwaitingRecord(): PendingDecision;
}

/** For a call that takes a lease, and shares no transaction with its body. */
export function leasing({ records, store }: Environment): Completion {
  // Before the wait for a duplicate, which may itself be waiting for the caller's connection.
  store.joined?.database.assertSpareConnection();
  return { records, claimant: records.leasing };
}

/** For a call that takes a lease, and has a transaction of its own or is inside one. */
export function autonomousCompletion(
  environment: Environment,
  request: RecordRequest,
  boundary: Boundary | undefined,
): Completion {
  const { records, claimant } = leasing(environment);
  const [frame] = currentFrames();
  const isInTransaction = frame && !frame.isClosed && boundary?.kind !== "outermost";
  return {
    records,
    claimant,
    boundary,
    reservation: isInTransaction ? reserveKey(records, frame, request) : undefined,
    beforeCommit: (claim, settlement, transaction) => awaitDecision(environment, claim, settlement, transaction),
  };
}

/** Stores the result ahead of a two-phase decision, so that a crash after the decision cannot free the key. */
async function awaitDecision(
  { store }: Environment,
  claim: Claim,
  { state, payload }: Settlement,
  transaction: Transaction & Partial<DecidedTransaction>,
): Promise<void> {
  if (!transaction.addAwaitingRecord || state !== "completed") return;
  if (!store.twoPhase) {
    const { scope } = claim.request.identity;
    throw new TransactionBoundaryError(`The store cannot make the record of ${scope} follow a two-phase decision.`);
  }
  (claim as Lease).isAwaitingDecision = true;
  const isOwner = await store.twoPhase.awaitDecision(claim, payload, transaction.addAwaitingRecord()).catch((error) => {
    throw transaction.root.markRollbackOnly("its result could not be stored", error);
  });
  if (!isOwner) claim.lose();
  await claim.confirm();
}
