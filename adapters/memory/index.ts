import type { RecordStore, Store } from "../../runtime/records/store.js";
import { MemoryRecords } from "./memory-records.js";

/**
 * A store for tests. Its records last only as long as this object, no other process sees them, and it has no
 * transactions.
 */
export function memory(): Store {
  const records = new MemoryRecords();
  return { openRecords: async (): Promise<RecordStore> => records, close: async (): Promise<void> => {} };
}
