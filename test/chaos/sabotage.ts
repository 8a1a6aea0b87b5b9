import type { Database } from "onceward";
import { Connection } from "pg";

type Records = Awaited<ReturnType<Database["openRecords"]>>;

function alterRecords(store: Database, alter: (records: Records) => void): void {
  const open = store.openRecords.bind(store);
  store.openRecords = async (schema) => {
    const records = await open(schema);
    alter(records);
    return records;
  };
}

/** Ways to break a worker's copy of the library, to show that the check notices. */
export const SABOTAGES = {
  /** An owner that has been taken over completes the record all the same. */
  "no-fencing": (store) =>
    alterRecords(store, (records) => {
      const settle = records.settle.bind(records);
      records.settle = async (attempt, settlement) => {
        if (await settle(attempt, settlement)) return true;
        const successor = await records.inspection?.inspect(attempt.request.identity.id);
        return await settle({ request: attempt.request, owner: successor?.owner ?? attempt.owner }, settlement);
      };
    }),

  /** An unknown outcome frees its key. */
  "rerun-unknown": (store) =>
    alterRecords(store, (records) => {
      const settle = records.settle.bind(records);
      records.settle = (attempt, settlement) =>
        settle(attempt, settlement.state === "unknown" ? { state: "released", payload: null } : settlement);
    }),

  /** A transaction commits without its joined records. */
  "no-joined-record": (store) =>
    alterRecords(store, ({ joined }) => {
      Object.assign(joined as object, { settle() {} });
    }),

  /** Now and then a branch rolls back against the decision. */
  "half-commit": () => {
    const { parse } = Connection.prototype;
    let commits = 0;
    Connection.prototype.parse = function (query, more) {
      const isReversed = query.text.startsWith("commit prepared") && ++commits % 5 === 0;
      parse.call(this, isReversed ? { ...query, text: query.text.replace("commit", "rollback") } : query, more);
    };
  },
} satisfies Record<string, (store: Database) => void>;

export type Sabotage = keyof typeof SABOTAGES;
