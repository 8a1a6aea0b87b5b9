import type { Records } from "../records/records.js";
import type { RecordRequest, StoredRecord } from "../records/store.js";
import { deferred } from "../support/deferred.js";
import { processWide } from "../support/process-wide.js";
import { within } from "../support/time.js";
import { currentCalls } from "../transactions/call.js";
import type { AnyFrame, Transaction } from "../transactions/transaction.js";
import type { Run } from "./run.js";
import type { KeyInUse, Reservation } from "./types.js";

/** Lets a second call with the same key, in the same transaction, replay the first. */
interface Entry extends KeyInUse {
  /** Where the call began. */
  readonly frame: AnyFrame;
  record: StoredRecord | undefined;
  /** Resolves when there is a record, or the key has been given up. */
  readonly finished: Promise<true>;
}

const keysByTransaction = processWide("keys", () => new WeakMap<Transaction, Map<string, Entry>>());

/** For a call that needs nothing of the connection: as the first with its key, it does not wait for its turn there. */
export function reserveKey(
  records: Records,
  frame: AnyFrame,
  request: RecordRequest,
): Reservation | Promise<Reservation> {
  const { id } = request.identity;
  return keysOf(frame).has(id) ? reserveKeyInTurn(records, frame, request) : { key: add(frame, id) };
}

/**
 * A duplicate in the same transaction waits for the first call even with no `waitTimeout`: refusing it would fail
 * the same batch on every redelivery.
 */
export async function reserveKeyInTurn(
  records: Records,
  frame: AnyFrame,
  request: RecordRequest,
): Promise<Reservation> {
  const { id } = request.identity;
  for (;;) {
    // In turn, because a record in a sibling's open savepoint may yet be rolled back.
    const found = await frame.inTurn(async () => {
      const earlier = keysOf(frame).get(id);
      if (!earlier) return { key: add(frame, id) };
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
    if (isOwnCaller(id) || !(await within(patience, found.running.finished))) throw records.refuseInFlight(request);
  }
}

function keysOf({ transaction }: AnyFrame): Map<string, Entry> {
  const keys = keysByTransaction().get(transaction) ?? new Map<string, Entry>();
  keysByTransaction().set(transaction, keys);
  return keys;
}

function add(frame: AnyFrame, id: string): KeyInUse {
  const keys = keysOf(frame);
  const { promise, resolve } = deferred<true>();
  const entry: Entry = {
    frame,
    record: undefined,
    finished: promise,
    publish(record) {
      entry.record = record;
      frame.transaction.reliances++;
      resolve(true);
    },
    giveUp() {
      if (keys.get(id) === entry) keys.delete(id);
      resolve(true);
    },
  };
  keys.set(id, entry);
  frame.transaction.reliances++;
  return entry;
}

function isInSavepointUnder({ parent }: AnyFrame, other: AnyFrame): boolean {
  return parent !== undefined && (parent === other || isInSavepointUnder(parent, other));
}

function isOwnCaller(id: string): boolean {
  return currentCalls().some((call) => !call.isClosed && (call as Partial<Run>).claim?.id === id);
}
