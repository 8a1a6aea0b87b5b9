import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import type { Store } from "onceward";
import { capabilitiesOf } from "./capabilities.js";
import { INSPECTION_RULES } from "./cases/inspection.js";
import { LEASE_RULES } from "./cases/leases.js";
import { PAYLOAD_RULES } from "./cases/payloads.js";
import { PURGE_RULES } from "./cases/purge.js";
import { RACE_RULES } from "./cases/races.js";
import type { Need, Rule, Subject } from "./cases/rule.js";
import { attempt, SCHEMA } from "./contract.js";

export interface ContractCase {
  readonly name: string;
  /** Leave the case out for a store that lacks one of these. */
  readonly needs: readonly Need[];
  /** Opens the store, rejects if it breaks the contract, and closes it. Run one case at a time. */
  run(): Promise<void>;
}

const RULES: Rule[] = [
  ...LEASE_RULES,
  ...PAYLOAD_RULES,
  ...PURGE_RULES,
  ...INSPECTION_RULES,
  ...RACE_RULES,
  ...RACE_RULES.map(
    ({ name, needs = [], check }): Rule => ({
      name: `${name}, through two handles`,
      needs: [...needs, "secondHandle"],
      check,
    }),
  ),
];

/** What every store must do, for any test runner. Each call of `open` gives a handle on the same stored records. */
export function contractCases(open: () => Store | Promise<Store>): ContractCase[] {
  return RULES.map(({ name, needs = [], check }) => ({
    name,
    needs,
    async run() {
      const stores = [await open()];
      try {
        if (needs.includes("secondHandle")) stores.push(await open());
        await check(await subjectOf(stores, needs));
      } finally {
        await Promise.all(stores.map((store) => store.close()));
      }
    },
  }));
}

async function subjectOf(stores: Store[], needs: readonly Need[]): Promise<Subject> {
  const [records, rival = records] = await Promise.all(stores.map((store) => store.openRecords(SCHEMA)));
  const offered = capabilitiesOf(records);
  // A case gets only what it declares, so that its `needs` cannot be too few.
  const granted = needs
    .filter((need) => need !== "secondHandle")
    .map((need) => {
      ok(offered[need], `This case needs the capability "${need}", which the store lacks.`);
      return [need, offered[need]];
    });
  const id = randomUUID();
  return {
    ...Object.fromEntries(granted),
    records,
    rival,
    id,
    async claimed(changes = {}, wanted = id) {
      const mine = attempt(wanted, changes);
      equal(await records.claim(mine), undefined);
      return mine;
    },
    seen: async (changes = {}, wanted = id) => (await records.claim(attempt(wanted, changes)))?.state ?? "free",
  };
}
