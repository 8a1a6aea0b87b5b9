import { MIB } from "../plan/limits.js";
import { setImmediate } from "../support/time.js";

const BYTES_PER_TURN = 16 * MIB;

const waiters = new Set<{ readonly bytes: number; resolve(): void }>();
let bytesInTurn = 0;

/**
 * Duplicates wake together, and each decodes a copy of its own. Spread over turns of the event loop, the first copies
 * can be used and collected before the last are made. Undefined if the replay need not wait.
 */
export function turnToReplay(bytes: number): Promise<void> | undefined {
  if (bytesInTurn >= BYTES_PER_TURN) return new Promise((resolve) => waiters.add({ bytes, resolve }));
  count(bytes);
  return undefined;
}

function count(bytes: number): void {
  if (bytesInTurn === 0) setImmediate(startTurn);
  bytesInTurn += bytes;
}

function startTurn(): void {
  bytesInTurn = 0;
  for (const waiter of waiters) {
    if (bytesInTurn >= BYTES_PER_TURN) return;
    waiters.delete(waiter);
    count(waiter.bytes);
    waiter.resolve();
  }
}
