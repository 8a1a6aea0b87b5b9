import { deepStrictEqual as equal, strictEqual as is, throws } from "node:assert/strict";
import { once } from "node:events";
import { sql as raw } from "kysely";
import { managedClient, managedConnection, TransactionBoundaryError } from "onceward";
import { type Client, type Pool, types } from "pg";
import { test } from "uvu";
import { rejection } from "../harness/expect.js";
import { Ledger, sql, write } from "./ledger.js";

// With one connection, each transaction gets that of the last.
const ledger = new Ledger(test, undefined, { max: 1 });
const client = () => managedClient().get();
const notice = (text: string) => `do $$ begin raise notice '${text}'; end $$`;

function noticeLog() {
  const heard: unknown[] = [];
  return { heard, listener: ({ message }: any) => heard.push(message) };
}

async function realClient<Result>(inspect: (real: Client) => Result): Promise<Result> {
  const real = await (managedClient().getOrPool() as Pool).connect();
  try {
    return inspect(real as unknown as Client);
  } finally {
    real.release();
  }
}

test("on, once and off work for notices, whichever handle or savepoint they come from", async () => {
  const [always, first] = [noticeLog(), noticeLog()];
  await ledger.transaction(async () => {
    is(client().on("notice", always.listener).once("notice", first.listener), client());
    equal(client().listeners("notice"), [always.listener, first.listener]);
    await sql(notice("client"));
    await raw.raw(notice("kysely")).execute(managedConnection().get());
    await ledger.transaction(() => sql(notice("savepoint")), "savepoint");
    client().off("notice", always.listener);
    await sql(notice("unheard"));
    client().removeAllListeners().addListener("notice", always.listener);
    await sql(notice("again"));
  });
  equal([always.heard, first.heard], [["client", "kysely", "savepoint", "again"], ["client"]]);
});

test("a listener hears the commit's notices, and nothing after the transaction", async () => {
  await ledger.outside.query(`create function note() returns trigger language plpgsql as $$
      begin raise notice 'deferred'; return null; end $$;
    create constraint trigger note after insert on entries initially deferred for each row execute function note()`);
  const listenerCounts = (real: Client) => real.eventNames().map((name) => [name, real.listenerCount(name)]);
  const found = await realClient(listenerCounts);
  const { heard, listener } = noticeLog();

  const committed = ledger.transaction(async () => {
    await write("one");
    return client().on("notice", listener);
  });
  const rolledBack = rejection(
    ledger.transaction(() => {
      client().on("notice", listener);
      throw new Error("boom");
    }),
  );
  // This one waits for the connection, and has it the moment that it is free.
  const waiting = managedClient().getOrPool().query(notice("later"));
  const [stale] = await Promise.all([committed, rolledBack, waiting]);
  stale.on("notice", listener).on("notification", listener);
  await ledger.transaction(() => sql(notice("next")));

  equal(heard, ["deferred"]);
  equal(await realClient(listenerCounts), found);
  await ledger.outside.query("drop function note cascade");
});

test("error and end tell of a lost connection", async () => {
  const heard: unknown[] = [];
  await rejection(
    ledger.transaction(async () => {
      const [{ pid }] = await sql("select pg_backend_pid() as pid");
      const failed = once(client(), "error");
      const ended = new Promise((resolve) => client().once("end", () => resolve("end")));
      await ledger.outside.query("select pg_terminate_backend($1)", [pid]);
      heard.push((await failed)[0] instanceof Error, await ended);
    }),
  );
  equal(heard, [true, "end"]);
});

test("the client shows what a real one does, and lets nothing be changed for later transactions", async () => {
  const facts = (each) => [
    ["database", "user", "host", "port", "ssl", "processID"].map((name) => each[name]),
    each.getTypeParser(types.builtins.INT4)("7"),
  ];
  const real = await realClient(facts);
  const stale: any = await ledger.transaction(() => {
    equal(facts(client()), real);
    equal(client().getTransactionStatus(), "T");
    throws(() => client().setTypeParser(types.builtins.INT4, String), TransactionBoundaryError);
    return client();
  });
  await ledger.transaction(() => equal(stale.getTransactionStatus(), null));
});

test.run();
