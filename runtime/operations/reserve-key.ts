import { currentContext } from "../context/context.js";
import type { RecordEngine } from "../records/engine.js";
import type { RecordRequest, StoredRecord } from "../records/store.js";
import { within } from "../support/time.js";
import type { Frame } from "../transactions/frame.js";
import type { KeyInUse } from "../transactions/keys-in-use.js";

/** A place for this call in the transaction's keys, or the record of an earlier call there, to replay. */
export type Reservation = { readonly key: KeyInUse } | { readonly record: StoredRecord };

/**
 * A duplicate in the same transaction waits for the first call even with no `waitTimeout`: refusing it would fail
 * the same batch on every redelivery.
 */
export async function reserveKey(engine: RecordEngine, frame: Frame, request: RecordRequest): Promise<Reservation> {
  const { id } = request.identity;
  const { keys } = frame.transaction;
  for (;;) {
    // In turn, because a record in a sibling's open savepoint may yet be rolled back.
    const found = await frame.inTurn(async () => {
      const earlier = keys.get(id);
      if (!earlier) return { key: keys.add(id, frame) };
      return earlier.record ? { record: earlier.record } : { running: earlier };
    });
    if (found.key) return { key: found.key };
    if (found.record) {
      frame.use();
      return { record: found.record };
    }
    // From inside a savepoint, this call may be what keeps the first one from the connection.
    const mayBlockIt = isInSavepointUnder(frame, found.running.frame);
    const patience = Math.max(request.waitTimeout, mayBlockIt ? 0 : request.lease);
    const finished = found.running.finished.then(() => true);
    if (isOwnCaller(id) || !(await within(patience, finished))) throw engine.refuseInFlight(request);
  }
}

function isInSavepointUnder({ parent }: Frame, other: Frame): boolean {
  return parent !== undefined && (parent === other || isInSavepointUnder(parent, other));
}

function isOwnCaller(id: string): boolean {
  let { call } = currentContext();
  while (call && call.hold?.request.identity.id !== id) call = call.parent;
  return call !== undefined;
}
