import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { AT_MOST_ONCE, attempt, bytesOf } from "../contract.js";
import type { Rule } from "./rule.js";

/** A payload's first character tells text with no NUL ("=") from anything else ("#"). */
const TEXTS = ["=é😀\\x00", "#a\0b", '={"a":"NULL, \\"b\\""}\n', "=", `=${"€".repeat(100_000)}`];
const TEXTS_AND_BYTES = [...TEXTS, ...TEXTS.map((text) => Buffer.from(text))];
const EMPTY_AND_NONE = [Buffer.alloc(0), "", null];
const MIXED = [...TEXTS_AND_BYTES, ...EMPTY_AND_NONE];

export const PAYLOAD_RULES: Rule[] = [
  {
    name: "shows a rival the running claim, and then the result's exact bytes",
    async check({ records, id, claimed }) {
      const fingerprint = randomUUID();
      const mine = await claimed({ fingerprint });
      equal(await records.claim(attempt(id)), { state: "running", fingerprint, payload: null });
      const payload = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      ok(await records.settle(mine, { state: "completed", payload }));
      equal(await records.claim(attempt(id)), { state: "completed", fingerprint, payload });
    },
  },
  {
    name: "keeps a payload that is sent as text, or as that text's bytes",
    async check({ records, claimed }) {
      for (const payload of TEXTS_AND_BYTES) {
        const wanted = randomUUID();
        ok(await records.settle(await claimed({}, wanted), { state: "completed", payload }));
        equal(bytesOf((await records.claim(attempt(wanted)))?.payload), bytesOf(payload));
      }
    },
  },
  {
    name: "keeps an empty payload apart from none",
    async check({ records, claimed }) {
      for (const payload of EMPTY_AND_NONE) {
        const wanted = randomUUID();
        ok(await records.settle(await claimed({}, wanted), { state: "completed", payload }));
        equal(bytesOf((await records.claim(attempt(wanted)))?.payload), bytesOf(payload));
      }
    },
  },
  {
    name: "keeps texts, bytes, empty payloads and none apart when they arrive together",
    async check({ records, claimed }) {
      const mine = await Promise.all(MIXED.map(() => claimed({}, randomUUID())));
      await Promise.all(mine.map((each, index) => records.settle(each, { state: "completed", payload: MIXED[index] })));
      const answers = await Promise.all(mine.map(({ request }) => records.claim(attempt(request.identity.id))));
      equal(
        answers.map((answer) => bytesOf(answer?.payload)),
        MIXED.map(bytesOf),
      );
    },
  },
  {
    name: "keeps any payload that a record is reconciled with",
    needs: ["inspection"],
    async check({ records, claimed, inspection }) {
      for (const payload of MIXED) {
        const wanted = randomUUID();
        const { owner } = await claimed({ ...AT_MOST_ONCE, lease: 0 }, wanted);
        ok(await inspection.reconcile(wanted, owner, { state: "failed", payload }, null));
        equal(bytesOf((await records.claim(attempt(wanted, AT_MOST_ONCE)))?.payload), bytesOf(payload));
        equal(bytesOf((await inspection.inspect(wanted))?.payload), bytesOf(payload));
      }
    },
  },
];
