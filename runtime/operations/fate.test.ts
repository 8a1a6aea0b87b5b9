import { ok } from "node:assert/strict";
import { test } from "uvu";
import { fateOf } from "./fate.js";

const NO_AND_YES = [false, true];

const CASES = (["at-least-once", "at-most-once", "until-a-commit"] as const).flatMap((guarantee) =>
  (["result", "retryable-result", "final-error", "retryable-error", "error"] as const).flatMap((body) =>
    (["committed", "rolled-back", "unknown"] as const).flatMap((surrounding) =>
      NO_AND_YES.flatMap((isClaimLost) =>
        [0, 1, 2].map((inner) => {
          const facts = { body, isClaimLost, innerCommits: Math.min(inner, 1), isInnerInDoubt: inner === 2 };
          return { guarantee, surrounding, ...facts, fate: fateOf(guarantee, facts, surrounding) };
        }),
      ),
    ),
  ),
);

function rule(name: string, applies: (each: (typeof CASES)[number]) => boolean, ...allowed: string[]) {
  test(name, () => {
    const cases = CASES.filter(applies);
    ok(cases.length > 0);
    for (const each of cases) ok(allowed.includes(each.fate), JSON.stringify(each));
  });
}

const isSound = ({ isClaimLost, surrounding }) => !isClaimLost && surrounding === "committed";

rule("nothing is recorded without the key, or without its writes", (each) => !isSound(each), "released", "unknown");
rule("a sound result is always recorded", (each) => isSound(each) && each.body === "result", "completed");
rule("an unknown commit never frees a key", ({ surrounding }) => surrounding === "unknown", "unknown");
rule(
  "nor does an error after an unknown inner commit",
  ({ body, isInnerInDoubt, surrounding }) => body.endsWith("error") && isInnerInDoubt && surrounding === "committed",
  "unknown",
);
rule(
  "at most once, only a retryable error frees a key",
  ({ guarantee, body }) => guarantee === "at-most-once" && body !== "retryable-error",
  "completed",
  "failed",
  "unknown",
);
rule(
  "a route that has committed does not run again",
  ({ guarantee, body, innerCommits }) =>
    guarantee === "until-a-commit" && innerCommits > 0 && body !== "retryable-error",
  "completed",
  "failed",
  "unknown",
);
rule(
  "at least once, a failure with nothing in doubt frees the key",
  ({ guarantee, body, isInnerInDoubt, surrounding }) =>
    guarantee === "at-least-once" && body === "error" && !isInnerInDoubt && surrounding !== "unknown",
  "released",
);

test.run();
