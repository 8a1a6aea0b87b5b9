import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { AT_MOST_ONCE, attempt, completed, HOUR, withLease } from "../contract.js";
import type { Rule, Subject } from "./rule.js";

const ROUNDS = 24;
const RIVALS = 8;

/** Starts every entrant, and gives their results in order. */
type Race = (entrants: (() => Promise<unknown>)[]) => Promise<any[]>;

/** Each round has a record of its own. Rounds differ in who starts first, and in whether the rest start at once. */
function inRounds(play: (subject: Subject, id: string, race: Race) => Promise<void>): Rule["check"] {
  return async (subject) => {
    for (let round = 0; round < ROUNDS; round++) {
      await play(subject, randomUUID(), async (entrants) => {
        const results: Promise<unknown>[] = [];
        for (const turn of entrants.keys()) {
          const index = (turn + round) % entrants.length;
          results[index] = entrants[index]();
          // It is awaited below, and must not count as unhandled before then.
          results[index].catch(() => {});
          if (round >= ROUNDS / 2) await nextTurn();
        }
        return await Promise.all(results);
      });
    }
  };
}

async function oneClaimWins({ records, rival }: Subject, id: string, race: Race, changes = {}): Promise<void> {
  const attempts = Array.from({ length: RIVALS }, () => attempt(id, changes));
  const answers = await race(attempts.map((each, index) => () => (index % 2 ? rival : records).claim(each)));
  equal(answers.map((answer) => answer?.state ?? "won").sort(), [...Array(RIVALS - 1).fill("running"), "won"]);
  // The one that was told so is the one that owns the record.
  equal(
    await Promise.all(attempts.map((each) => records.renew(each))),
    answers.map((answer) => answer === undefined),
  );
}

export const RACE_RULES: Rule[] = [
  {
    name: "gives a new key to one of many claims",
    check: inRounds(oneClaimWins),
  },
  {
    name: "gives a new at-most-once key to one of many claims",
    check: inRounds((subject, id, race) => oneClaimWins(subject, id, race, AT_MOST_ONCE)),
  },
  {
    name: "gives a lapsed lease to one of many claims",
    check: inRounds(async (subject, id, race) => {
      await subject.claimed({ lease: 0 }, id);
      await oneClaimWins(subject, id, race);
    }),
  },
  {
    name: "gives an expired record to one of many claims",
    check: inRounds(async (subject, id, race) => {
      ok(await subject.records.settle(await subject.claimed({ ttl: 0 }, id), completed("expired")));
      await oneClaimWins(subject, id, race);
    }),
  },
  {
    name: "lets either a takeover or the old owner's completion win",
    check: inRounds(async ({ records, rival, claimed, seen }, id, race) => {
      const old = await claimed({ lease: 0 }, id);
      const [found, isCompleted] = await race([
        () => rival.claim(attempt(id)),
        () => records.settle(old, completed("old")),
      ]);
      equal(isCompleted, found !== undefined);
      equal(await seen({}, id), isCompleted ? "completed" : "running");
    }),
  },
  {
    name: "lets either a takeover or the old owner's renewal win",
    check: inRounds(async ({ records, rival, claimed }, id, race) => {
      const old = withLease(await claimed({ lease: 0 }, id), HOUR);
      const heir = attempt(id);
      const [found, isRenewed] = await race([() => rival.claim(heir), () => records.renew(old)]);
      equal(isRenewed, found !== undefined);
      equal([await records.renew(old), await records.renew(heir)], [isRenewed, !isRenewed]);
    }),
  },
  {
    name: "lets either a reconciliation or the slow owner's completion win",
    needs: ["inspection"],
    check: inRounds(async ({ records, rival, inspection, claimed }, id, race) => {
      const slow = await claimed({ ...AT_MOST_ONCE, lease: 0 }, id);
      const [isReconciled, isCompleted] = await race([
        () => inspection.reconcile(id, slow.owner, completed("found"), null),
        () => rival.settle(slow, completed("late")),
      ]);
      equal(isCompleted, !isReconciled);
      equal(String((await records.claim(attempt(id, AT_MOST_ONCE)))?.payload), isReconciled ? "found" : "late");
    }),
  },
];
