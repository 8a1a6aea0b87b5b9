import type { Store } from "onceward";
import { memory } from "onceward/memory";

/** A custom store with only what every store must have. Each renewal first awaits `beforeRenewal`. */
export function minimalStore(beforeRenewal: () => Promise<void> = async () => {}): Store {
  const inner = memory();
  return {
    async openRecords(schema) {
      const records = await inner.openRecords(schema);
      return {
        claim: records.claim.bind(records),
        renew: (attempt) => beforeRenewal().then(() => records.renew(attempt)),
        settle: records.settle.bind(records),
      } as typeof records;
    },
    close: () => inner.close(),
  };
}
