import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { AT_MOST_ONCE, attempt, completed, RELEASED, UNKNOWN, withLease } from "../contract.js";
import type { Rule } from "./rule.js";

export const INSPECTION_RULES: Rule[] = [
  {
    name: "reconciles only that attempt, only while it is unknown, and shuts its owner out",
    needs: ["inspection"],
    async check({ records, id, claimed, inspection }) {
      const mine = await claimed(AT_MOST_ONCE);
      equal(await inspection.reconcile(id, mine.owner, RELEASED, null), false);
      await records.renew(withLease(mine, 0));
      equal(await inspection.reconcile(id, randomUUID(), RELEASED, null), false);
      ok(await inspection.reconcile(id, mine.owner, completed("found"), null));
      equal(await inspection.reconcile(id, mine.owner, RELEASED, null), false);
      equal(await records.settle(mine, completed("late")), false);
      equal(String((await records.claim(attempt(id, AT_MOST_ONCE)))?.payload), "found");
    },
  },
  {
    name: "keeps any text as a namespace, tenant and key",
    needs: ["inspection"],
    async check({ id, claimed, inspection }) {
      const text = `'); drop table records; -- "{NULL}", \\ \n 😀`;
      await claimed({ kind: "deduplicated", space: text, tenant: "NULL", key: text, lease: 0 });
      const [record] = await inspection.listUnknown({ namespace: text, olderThan: 0 }, undefined, 10);
      equal([record.id, record.namespace, record.tenant, record.key], [id, text, "NULL", text]);
    },
  },
  {
    name: "counts the records that stand, by state",
    needs: ["inspection"],
    async check({ records, claimed, inspection }) {
      const count = async () => (await inspection.summarize()).find(({ scope }) => scope === "scope");
      await claimed();
      const before = (await count())!;
      await records.settle(await claimed({}, randomUUID()), completed("kept"));
      await records.settle(await claimed({ ttl: 0 }, randomUUID()), completed("expired"));
      await claimed({ kind: "deduplicated", space: randomUUID(), lease: 0 }, randomUUID());
      const { bytes, ...after } = (await count())!;
      const { running, failed, oldest } = before;
      equal(after, {
        scope: "scope",
        running,
        failed,
        oldest,
        completed: before.completed + 1,
        unknown: before.unknown + 1,
      });
      equal(bytes > before.bytes, true);
    },
  },
  {
    name: "counts the unknown outcomes of each namespace",
    needs: ["inspection"],
    async check({ records, claimed, inspection }) {
      const inSpace = { kind: "deduplicated", space: randomUUID() };
      await claimed(inSpace);
      equal((await inspection.countUnknown()).get(inSpace.space), undefined);
      await claimed({ ...inSpace, lease: 0 }, randomUUID());
      await records.settle(await claimed(inSpace, randomUUID()), UNKNOWN);
      equal((await inspection.countUnknown()).get(inSpace.space), 2);
    },
  },
];
