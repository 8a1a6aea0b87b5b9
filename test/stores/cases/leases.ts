import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { AT_MOST_ONCE, attempt, bytesOf, completed, HOUR, RELEASED, withLease } from "../contract.js";
import type { Rule } from "./rule.js";

export const LEASE_RULES: Rule[] = [
  {
    name: "takes each write again after a lost reply",
    async check({ records, claimed, seen }) {
      const mine = await claimed();
      equal(await records.claim(mine), undefined);
      ok(await records.settle(mine, completed("a")));
      ok(await records.settle(mine, completed("a")));
      equal(await seen(), "completed");
    },
  },
  {
    name: "frees a released key, but never a completed one",
    async check({ records, claimed, seen }) {
      await records.settle(await claimed(), RELEASED);
      const second = await claimed();
      await records.settle(second, completed("a"));
      await records.settle(second, RELEASED);
      equal(await records.renew(withLease(second, 0)), false);
      equal(await seen(), "completed");
    },
  },
  {
    name: "shuts out the owner of a lease that was taken over",
    async check({ records, id, claimed, seen }) {
      const old = await claimed({ lease: 0 });
      const heir = await claimed();
      equal(await records.renew(old), false);
      equal(await records.settle(old, completed("old")), false);
      await records.settle(old, RELEASED);
      equal(await seen(), "running");
      ok(await records.settle(heir, completed("new")));
      equal(String((await records.claim(attempt(id)))?.payload), "new");
    },
  },
  {
    name: "lets a slow owner renew and complete a lease that nobody took",
    async check({ records, claimed, seen }) {
      const slow = await claimed({ lease: 0 });
      ok(await records.renew(withLease(slow, HOUR)));
      equal(await seen(), "running");
      ok(await records.settle(slow, completed("late")));
    },
  },
  {
    name: "keeps an expired lease from a call with another fingerprint",
    async check({ records, id, claimed }) {
      const fingerprint = randomUUID();
      await claimed({ lease: 0, fingerprint });
      equal((await records.claim(attempt(id, { fingerprint: randomUUID() })))?.fingerprint, fingerprint);
      await claimed({ fingerprint });
    },
  },
  {
    name: "frees a key whose ttl has passed, before any purge",
    async check({ records, claimed }) {
      await records.settle(await claimed({ ttl: 0 }), completed("a"));
      await claimed({ fingerprint: randomUUID() });
    },
  },
  {
    name: "never hands on an at-most-once lease, which its slow owner may still complete",
    async check({ records, claimed, seen }) {
      const slow = await claimed({ ...AT_MOST_ONCE, lease: 0 });
      equal(await seen(AT_MOST_ONCE), "unknown");
      ok(await records.settle(slow, completed("late")));
      equal(await seen(AT_MOST_ONCE), "completed");
    },
  },
  {
    name: "answers each call of a mixed burst with its own record",
    async check({ records, claimed }) {
      const ids = Array.from({ length: 400 }, () => randomUUID());
      const mine = await Promise.all(ids.map((each) => claimed({}, each)));
      const endings = ids.map((each, index) => (index % 3 ? completed(each) : RELEASED));
      await Promise.all(mine.map((each, index) => records.settle(each, endings[index])));
      const answers = await Promise.all(ids.map((each) => records.claim(attempt(each))));
      equal(
        answers.map((answer) => bytesOf(answer?.payload ?? null)),
        endings.map(({ payload }) => payload),
      );
    },
  },
];
