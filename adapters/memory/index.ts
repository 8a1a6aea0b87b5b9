import type { Store } from "../../runtime/operations/store.js";
import { memoryRecords } from "./records.js";

/**
 * A store for tests. Its records last only as long as this object, no other process sees them, and it has no
 * transactions.
 */
export function memory(): Store {
  const records = memoryRecords(new Map());
  return { openRecords: async () => records, close: async () => {} };
}
