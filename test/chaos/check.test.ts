import { test } from "uvu";
import * as assert from "uvu/assert";
import { check, type Evidence } from "./check.js";

const subject = "joined/north/1";
const token = `${subject}#a`;
const exchange = (answer, named = subject) => ({ subject: named, answer });

const sound: Evidence = {
  exchanges: [exchange({ token, ran: token }), exchange({ error: "IN_FLIGHT" })],
  lastWords: [exchange({ token })],
  debits: [token],
  credits: [token],
  effects: [],
  unrecorded: new Set(),
  balance: 0,
  stillPrepared: [],
  crashes: [],
};

const rulesBrokenBy = (change: Partial<Evidence>) => Object.keys(check({ ...sound, ...change }));
const [first, second] = ["idempotent/north/1#a", "idempotent/north/1#b"];
const twoResults = { exchanges: [first, second].map((each) => exchange({ token: each }, "idempotent/north/1")) };

const cases: [string, Partial<Evidence>][] = [
  ["no key takes effect twice", { debits: [token, `${subject}#b`], credits: [token, `${subject}#b`] }],
  ["no key takes effect twice", { effects: ["deduplicated/north/1#a", "deduplicated/north/1#b"] }],
  ["writes are on both sides or neither", { credits: [] }],
  ["writes are on both sides or neither", { credits: [token, "transfer/north/1#a"] }],
  ["writes are on both sides or neither", { balance: 1 }],
  ["what a result reports is there", { debits: [], credits: [] }],
  ["a call that failed wrote nothing", { exchanges: [exchange({ error: "TRANSACTION_ROLLED_BACK", ran: token })] }],
  ["each key has one result, which is still replayed", twoResults],
  ["nobody gets another's result", { exchanges: [exchange({ token }, "joined/south/1")] }],
  ["nothing stays stuck", { exchanges: [], lastWords: [exchange({ error: "OUTCOME_UNKNOWN" })] }],
  ["nothing stays stuck", { stillPrepared: ["onceward:…"] }],
  ["every error is one that a fault explains", { exchanges: [exchange({ error: "TypeError: oops" })] }],
  ["no worker crashes", { crashes: ["A worker ended with 1"] }],
];

for (const [rule, change] of cases) {
  test(`${Object.keys(change)} can break: ${rule}`, () => assert.equal(rulesBrokenBy(change), [rule]));
}

test("a result that has become an unknown outcome is no longer replayed", () => {
  const named = "deduplicated/north/1";
  const change = {
    exchanges: [exchange({ token: `${named}#a` }, named)],
    effects: [`${named}#a`],
    lastWords: [exchange({ error: "OUTCOME_UNKNOWN" }, named)],
  };
  assert.equal(rulesBrokenBy(change), ["each key has one result, which is still replayed"]);
});

test("what the library does not promise breaks no rule", () => {
  assert.equal(rulesBrokenBy({}), []);
  assert.equal(rulesBrokenBy({ ...twoResults, unrecorded: new Set([first]) }), []);
  assert.equal(rulesBrokenBy({ exchanges: [exchange({ error: "COMMIT_UNKNOWN", ran: token })] }), []);
});

test.run();
