import { OncewardError } from "../errors.js";
import type { Claimant, RecordEngine } from "../records/engine.js";
import { Hold } from "../records/hold.js";
import { type Attempt, type Settlement, type TransactionalRecords, UNSEEN_CLAIM } from "../records/store.js";
import type { Reply } from "../transactions/database.js";
import type { OutermostBoundary } from "../transactions/local-boundary.js";
import type { LocalFrame, LocalTransaction } from "../transactions/local-transaction.js";
import { isConflict } from "../transactions/sql-state.js";

const MAX_RESTARTS = 5;

/** A hold that is a lock in an open transaction. Its record goes out with that transaction's COMMIT. */
class JoinedHold extends Hold {
  constructor(
    engine: RecordEngine,
    attempt: Attempt,
    readonly frame: LocalFrame,
  ) {
    super(engine, attempt);
    frame.transaction.addJoinedHold(this, engine.store.transactional as TransactionalRecords);
  }

  async settle(settlement: Settlement): Promise<void> {
    this.end(settlement, this.isLost && settlement.state === "released" ? "lease-lost" : undefined);
  }
}

/** Claims with the BEGIN of a new transaction, which is kept only if the claim succeeds. */
export function claimingWithBegin(
  engine: RecordEngine,
  records: TransactionalRecords,
  boundary: OutermostBoundary,
): Claimant<JoinedHold> {
  return {
    isShareable: true,
    async claim(attempt) {
      for (let restarts = 0; restarts < MAX_RESTARTS; restarts++) {
        let transaction: LocalTransaction;
        let reply: Reply | undefined;
        try {
          [transaction, reply] = await boundary.begin(records.joinedClaim(attempt, attempt.request.lease));
        } catch (error) {
          // The record was committed after the snapshot was taken. A new transaction will see it.
          if (isConflict(error)) continue;
          throw error;
        }
        const record = records.readJoinedClaim(reply as Reply);
        if (record) {
          // Nothing was written, so the answer need not wait for the rollback.
          void transaction.connection.rollback();
          return record;
        }
        transaction.admitJoinedKey(attempt.request.identity.id);
        return new JoinedHold(engine, attempt, transaction.root as LocalFrame);
      }
      return UNSEEN_CLAIM;
    },
  };
}

/** Claims inside a transaction whose body is already running. */
export function claimingInside(
  engine: RecordEngine,
  records: TransactionalRecords,
  frame: LocalFrame,
): Claimant<JoinedHold> {
  const { transaction } = frame;
  return {
    isShareable: false,
    async claim(attempt) {
      const { identity, lease } = attempt.request;
      frame.assertOpen();
      transaction.admitJoinedKey(identity.id);
      try {
        const reply = await frame.inTurn(() => transaction.connection.sendAsOwner(records.joinedClaim(attempt, lease)));
        return records.readJoinedClaim(reply) ?? new JoinedHold(engine, attempt, frame);
      } catch (error) {
        if (error instanceof OncewardError) throw error;
        frame.markRollbackOnly(`a key of ${identity.scope} could not be claimed in it`, error);
        throw frame.doom;
      }
    },
  };
}
