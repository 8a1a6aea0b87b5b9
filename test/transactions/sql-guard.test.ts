import fc from "fast-check";
import { TransactionBoundaryError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { rejection } from "../harness/expect.js";
import { Ledger, sql } from "./ledger.js";

const ledger = new Ledger(test);

const REFUSED = [
  "commit",
  "  CoMmIt  WORK",
  "end",
  "abort",
  "rollback",
  "rollback and chain",
  "commit and chain",
  "begin",
  "start transaction",
  "prepare transaction 'x'",
  "/* a /* nested */ note */ commit",
  "-- note\rcommit",
  "select 1; commit",
  "select '\\'; commit; --'",
  "select e'a'\n'\\''; commit; --'",
  "select 1 as \u00a0$a$; commit; --$a$",
  "create temp view v as select begin atomic from (select 1 as begin) t; end",
  "create function f() returns int begin atomic select 1; end; commit",
  "set search_path = other",
  "set session timezone = 'UTC'",
  "set role postgres",
  "set local.flag = 1",
  "set session characteristics as transaction read only",
  "reset all",
  "set local client_encoding = 'LATIN1'",
  "SET LOCAL NAMES 'LATIN1'",
  "set local standard_conforming_strings to off",
  "discard temp",
  "select set_config('app.user', 'a', false)",
  "select pg_catalog.\"set_config\"('app.user', concat('a', true), false)",
];

const ALLOWED = [
  "select 'commit; rollback' as \"end; commit\"",
  "select $$; commit$$, $a$ $$ ; commit $a$, e'\\'; commit'",
  "select case when true then 1 end; -- ; commit",
  "set local search_path = public",
  "set constraints all deferred",
  "select set_config('app.user', concat('a', false), TRUE)",
  "do $$ begin perform 1; end $$",
  "create function g() returns int begin atomic select 1; select case when true then 2 end; end; select g()",
  "create or replace procedure p() begin atomic end",
];

test("what would end the transaction or outlive it is refused before it is sent", async () => {
  const attempts = async () => {
    for (const text of REFUSED) assert.instance(await sql(text).catch((e) => e), TransactionBoundaryError, text);
    await rejection(sql("select set_config('app.user', $1, $2)", ["a", false]), TransactionBoundaryError);
  };
  assert.is(await ledger.transaction(() => ledger.roundTrips(attempts)), 0);
});

test("what only looks like that is let through", async () => {
  await ledger.transaction(async () => {
    await sql("set transaction isolation level repeatable read");
    for (const text of ALLOWED) await sql(text);
    assert.equal(await sql("select set_config('app.user', $1, $2) as value", ["a", true]), [{ value: "a" }]);
  });
});

const pieces = (...choices: string[]) =>
  fc.array(fc.constantFrom(...choices), { maxLength: 4 }).map((parts) => parts.join(""));
const DECOYS = ["; commit;", ";set a.b=1;", "--", " ", "é", "x"];
const wrapped = (open: string, close: string, ...inner: string[]) =>
  pieces(...DECOYS, ...inner).map((text) => open + text + close);

const gap = fc.oneof(
  fc.constantFrom(" ", "\n", "\t", "\r", "\f"),
  wrapped("--", "\n", "'", '"', "$$", "/*", "\r"),
  wrapped("/*", "*/", "'", '"', "$$", "/**/", "/* ' */", "\n"),
);
const term = fc.oneof(
  wrapped("'", "'", "''", "\\", '"', "$$", "/*", "'\n'"),
  wrapped("E'", "'", "''", "\\'", "\\\\", '"', "$$", "'\n'", "' --'\n '"),
  wrapped("$$", "$$", "'", "\\", '"', "$a$ ", "/*"),
  wrapped("$é1$", "$é1$", "'", "$$ ", "$É1$ ", "/*"),
  wrapped("name'", "'", "\\", "''"),
  wrapped('1 as "q', '"', '""', "'", "\\", "$$"),
  fc.constantFrom("1 as a$$", "1 as \u00a0$$", "1 as \ufeff$$", "1 as commit", "case when true then 1 end"),
);
const words = fc.oneof(
  { weight: 6, arbitrary: term.map((text) => ["select", text]) },
  fc.constantFrom(
    ...["COMMIT", "end work", "Abort", "rollback transaction", "commit and chain"].map((text) => text.split(" ")),
    ...["set a.b = 1", "SET session a.b to 1", "select set_config ( 'a.b' , '1' , false )"].map((text) =>
      text.split(" "),
    ),
  ),
  fc.constantFrom(
    ...["set local a.b = 1", "select set_config ( 'a.b' , '1' , true )", ""].map((text) => text.split(" ")),
  ),
);
const statement = fc
  .tuple(words, fc.array(gap, { minLength: 1, maxLength: 3 }))
  .map(([parts, gaps]) => parts.map((part, index) => gaps[index % gaps.length] + part).join(""));

test("the guard refuses a script exactly when PostgreSQL shows that it escapes the transaction", async () => {
  const oracle = await ledger.outside.connect();
  const counts = { escapes: 0, stays: 0, invalid: 0 };

  async function verdict(script: string): Promise<keyof typeof counts> {
    const mark = "select txid_current() as id";
    const before = ((await oracle.query(`rollback; reset all; begin; ${mark}`)) as any).at(-1).rows[0].id;
    const results = await oracle.query(script).catch(() => undefined);
    if (!results) return "invalid";
    const [after, , setting] = (await oracle.query(`${mark}; commit; select current_setting('a.b', true) as v`)) as any;
    return after.rows[0].id !== before || setting.rows[0].v ? "escapes" : "stays";
  }

  const scripts = fc.array(statement, { minLength: 1, maxLength: 3 }).map((statements) => statements.join(";"));
  const property = fc.asyncProperty(scripts, async (script) => {
    const expected = await verdict(script);
    counts[expected]++;
    fc.pre(expected !== "invalid");
    const error = await ledger
      .transaction(() => sql(script))
      .then(
        () => undefined,
        (thrown) => thrown,
      );
    assert.is(error?.code, expected === "escapes" ? "TRANSACTION_BOUNDARY" : undefined);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 }).finally(() => oracle.release());
  assert.ok(counts.escapes > 100 && counts.stays > 100, JSON.stringify(counts));
});

test.run();
