import { deepStrictEqual as equal, match } from "node:assert/strict";
import type { Store } from "onceward";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { contractCases } from "./contract-cases.js";

/** The least that a store can be. Unless `isAtomic`, its claim reads, awaits, and then writes. */
function smallStore(isAtomic: boolean): Store {
  const rows = new Map();
  const owned = ({ request, owner }) => [rows.get(request.identity.id)].find((row) => row?.owner === owner);
  const records: any = {
    async claim({ request: { identity, fingerprint, lease }, owner }) {
      const row = rows.get(identity.id);
      const hasEnded = row?.endsAt <= performance.now();
      const isRunning = row?.state === "running";
      const isUnknown = isRunning && hasEnded && identity.kind === "deduplicated";
      const isFree = !row || (hasEnded && !isUnknown && (!isRunning || row.fingerprint === fingerprint));
      if (!isFree) {
        if (isRunning && row.owner === owner) return undefined;
        return { state: isUnknown ? "unknown" : row.state, fingerprint: row.fingerprint, payload: row.payload };
      }
      if (!isAtomic) await Promise.resolve();
      rows.set(identity.id, { owner, fingerprint, state: "running", payload: null, endsAt: performance.now() + lease });
    },
    async renew(attempt) {
      const row = owned(attempt);
      if (row?.state !== "running") return false;
      row.endsAt = performance.now() + attempt.request.lease;
      return true;
    },
    async settle(attempt, { state, payload }) {
      const row = owned(attempt);
      if (state === "released") {
        if (row?.state === "running") rows.delete(attempt.request.identity.id);
        return true;
      }
      if (row) Object.assign(row, { state, payload, endsAt: performance.now() + (attempt.request.ttl ?? Infinity) });
      return row !== undefined;
    },
  };
  return { openRecords: async () => records, close: async () => {} };
}

/** The cases that need no capability, and that the store fails. */
async function failuresOf(store: Store): Promise<string[]> {
  const failures: string[] = [];
  for (const { name, needs, run } of contractCases(() => store)) {
    if (needs.every((need) => need === "secondHandle")) await run().catch(() => failures.push(name));
  }
  return failures;
}

test("the contract passes a store whose claim is atomic", async () => {
  equal(await failuresOf(smallStore(true)), []);
});

test("the contract fails that store once its claim is not atomic, in each race of a claim and nowhere else", async () => {
  const races = [
    "gives a new key to one of many claims",
    "gives a new at-most-once key to one of many claims",
    "gives a lapsed lease to one of many claims",
    "gives an expired record to one of many claims",
    "lets either a takeover or the old owner's completion win",
    "lets either a takeover or the old owner's renewal win",
  ];
  equal(await failuresOf(smallStore(false)), [...races, ...races.map((name) => `${name}, through two handles`)]);
});

test("a case that needs a capability which the store lacks fails, and names it", async () => {
  for (const capability of ["purge", "inspection"] as const) {
    const { run } = contractCases(() => smallStore(true)).find(({ needs }) => needs.includes(capability))!;
    match((await rejection(run())).message, new RegExp(`needs the capability "${capability}"`));
  }
});

test.run();
