import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { AT_MOST_ONCE, completed, HOUR, UNKNOWN, withLease } from "../contract.js";
import type { Rule } from "./rule.js";

const MOST_PURGES = 100;

export const PURGE_RULES: Rule[] = [
  {
    name: "spares, in a purge, a lapsed lease that its slow owner may still complete",
    needs: ["purge"],
    async check({ records, claimed, seen, purge }) {
      const slow = await claimed({ lease: 0 });
      await purge(1000);
      ok(await records.renew(withLease(slow, HOUR)));
      equal(await seen(), "running");
      ok(await records.settle(slow, completed("late")));
    },
  },
  {
    name: "purges no more than the limit at once, and in the end all that has expired",
    needs: ["purge"],
    async check({ records, claimed, purge }) {
      await purge(1000);
      const expired = await Promise.all(Array.from({ length: 5 }, () => claimed({ lease: 0, ttl: 0 }, randomUUID())));
      // Only its owner can tell an expired record from a deleted one: a write may be repeated while the record is there.
      const isAnyKept = async () =>
        (await Promise.all(expired.map((each) => records.settle(each, completed("a"))))).includes(true);
      ok(await isAnyKept());
      let purges = 0;
      do {
        ok(++purges <= MOST_PURGES, "Expired records outlast every purge.");
        const count = await purge(3);
        ok(Number.isInteger(count) && count >= 0 && count <= 3, `A purge of up to 3 records counted ${count}.`);
      } while (await isAnyKept());
    },
  },
  {
    name: "purges nothing that is live",
    needs: ["purge"],
    async check({ records, claimed, seen, purge }) {
      const fresh = (changes) => claimed(changes, randomUUID());
      const settled = async (changes, settlement) => {
        const mine = await fresh(changes);
        ok(await records.settle(mine, settlement));
        return mine;
      };
      const live = [
        await fresh({ ttl: 0 }),
        await fresh({ ...AT_MOST_ONCE, lease: 0, ttl: 0 }),
        await settled({ ...AT_MOST_ONCE, lease: 0, ttl: 0 }, UNKNOWN),
        await settled({ ...AT_MOST_ONCE, lease: 0, ttl: null }, completed("a")),
        await settled({ lease: 0 }, completed("a")),
      ];
      await settled({ lease: 0, ttl: 0 }, completed("expired"));
      for (let purges = 1; (await purge(1000)) > 0; purges++) ok(purges < MOST_PURGES, "The purge never runs dry.");
      const states = await Promise.all(
        live.map(({ request: { identity } }) => seen({ kind: identity.kind, space: identity.space }, identity.id)),
      );
      equal(states, ["running", "unknown", "unknown", "completed", "completed"]);
    },
  },
];
