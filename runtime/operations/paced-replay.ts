import { MIB } from "../plan/limits.js";
import { setImmediate } from "../support/time.js";

const BYTES_PER_TURN = 8 * MIB;

let turn: Promise<unknown> = Promise.resolve();
let bytesInTurn = 0;

/**
 * Duplicates wake together, and each decodes a copy of its own. Spread over turns of the event loop, the first copies
 * can be used and collected before the last are made.
 */
export function turnToReplay(bytes: number): Promise<unknown> {
  bytesInTurn += bytes;
  if (bytesInTurn > BYTES_PER_TURN) {
    bytesInTurn = bytes;
    turn = turn.then(() => new Promise((resolve) => setImmediate(resolve)));
  }
  return turn;
}
