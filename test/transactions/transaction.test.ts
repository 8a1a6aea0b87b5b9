import { setTimeout as sleep } from "node:timers/promises";
import {
  afterCommit,
  afterRollback,
  CommitUnknownError,
  InvalidArgumentError,
  JdbcTransaction,
  managedClient,
  managedConnection,
  TransactionBoundaryError,
  TransactionClosedError,
  TransactionRolledBackError,
  TransactionTimeoutError,
} from "onceward";
import { Query } from "pg";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate, rejection, warningsDuring } from "../harness/expect.js";
import { LEVELS, Ledger, raise, sql, write } from "./ledger.js";

const ledger = new Ledger(test);
const boom = new Error("boom");
const backend = async () => (await sql("select pg_backend_pid() as pid"))[0].pid;

class PlainLedger {
  @JdbcTransaction()
  async run<T>(body: () => Promise<T>): Promise<T> {
    return await body();
  }

  @JdbcTransaction({ policy: "retrying" })
  async retried<T>(body: () => Promise<T>): Promise<T> {
    return await body();
  }
}
const service = new PlainLedger();

test("commits when the body resolves, and shows nothing before", async () => {
  const seen = await service.run(async () => {
    await write("a");
    await managedConnection<any>().get().insertInto("entries").values({ name: "b" }).execute();
    return await ledger.names();
  });
  assert.equal(seen, []);
  assert.equal(await ledger.names(), ["a", "b"]);
});

test("rolls back when the body throws, and passes its error on untouched", async () => {
  for (const thrown of [boom, undefined, "text"]) {
    assert.is(await rejection(service.run(() => write("a").then(() => Promise.reject(thrown)))), thrown);
  }
  assert.equal(await ledger.names(), []);
  assert.is(await ledger.openTransactions(), 0);
});

test("runtime.transaction takes a plain function, and refuses an unknown policy", async () => {
  assert.is(await ledger.transaction(() => 7), 7);
  assert.match((await rejection(ledger.transaction(() => write("a"), "nope"))).message, '"nope"');
});

test("a policy sets the isolation level and read-only mode", async () => {
  for (const level of LEVELS) {
    assert.equal(await ledger.transaction(() => sql("show transaction_isolation"), level), [
      { transaction_isolation: level },
    ]);
  }
  assert.is((await rejection(ledger.transaction(() => write("a"), "read-only"))).code, "25006");
});

test("a body that swallows a failed statement does not resolve", async () => {
  const call = service.run(async () => {
    await write("a");
    await sql("select 1 / 0").catch(() => {});
  });
  assert.is(((await rejection(call, TransactionRolledBackError)).cause as any).code, "22012");
  assert.equal(await ledger.names(), []);
});

test("a COMMIT that answers with the tag ROLLBACK is not taken for a commit", async () => {
  const call = service.run(async () => {
    await write("a");
    await sql("select 1 / 0").catch(() => {});
    // The one query that succeeds in a failed transaction.
    await sql("");
  });
  await rejection(call, TransactionRolledBackError);
});

test("a deferred constraint that fails at COMMIT is a rollback", async () => {
  await ledger.outside.query("create table seats (n int unique deferrable initially deferred)");
  const call = service.run(() => sql("insert into seats values (1), (1)"));
  assert.is(((await rejection(call, TransactionRolledBackError)).cause as any).code, "23505");
});

test("a promise that nobody awaited gets an error after the commit, never an autocommit", async () => {
  const { opened, open } = gate();
  const strays: Promise<unknown>[] = [];
  const client = await service.run(async () => {
    const db = managedConnection<any>().get();
    const client = managedClient().get();
    const uses = [
      () => db.insertInto("entries").values({ name: "late" }).execute(),
      () => client.query("insert into entries (name) values ('late')"),
      () => managedClient().get(),
      () => managedClient().getOrPool(),
      () => service.run(() => write("late")),
      () => afterCommit(() => {}),
    ];
    strays.push(...uses.map((use) => rejection(opened.then<unknown>(use), TransactionClosedError)));
    return { query: client.query.bind(client) };
  });
  open();
  await Promise.all(strays);
  await rejection(client.query("select 1"), TransactionClosedError);
  await service.run(() => rejection(client.query("select 1"), TransactionClosedError));
  assert.equal(await ledger.names(), []);
});

test("when one branch of Promise.all throws, the other's queued statements leave no rows", async () => {
  let queued: Promise<PromiseSettledResult<string>[]> | undefined;
  const call = service.run(() => {
    queued = Promise.allSettled(Array.from({ length: 20 }, (_, n) => write(`row ${n}`)));
    return Promise.all([queued, Promise.reject(boom)]);
  });
  assert.is(await rejection(call), boom);
  assert.instance(((await queued!).at(-1) as PromiseRejectedResult).reason, TransactionClosedError);
  assert.equal(await ledger.names(), []);
});

test("a body that throws does not wait for a statement that it left running", async () => {
  const call = service.run(() => Promise.all([sql("select pg_sleep(600)"), Promise.reject(boom)]));
  assert.is(await rejection(call), boom);
  await eventually(async () => (await ledger.openTransactions()) === 0);
});

test("when the server ends the connection, the call rejects and the next one works", async () => {
  const terminate = async () => {
    await ledger.outside.query("select pg_terminate_backend($1)", [await backend()]);
    await eventually(async () => (await ledger.openTransactions()) === 0);
  };
  const lost = [
    () => write("a").then(terminate),
    () => terminate().then(() => write("a")),
    () => write("a").then(() => sql("select pg_terminate_backend(pg_backend_pid())")),
  ];
  for (const body of lost) await rejection(service.run<unknown>(body));
  await service.run(() => write("b"));
  assert.equal(await ledger.names(), ["b"]);
});

test("when ROLLBACK fails too, the caller gets the body's error and the connection is discarded", async () => {
  let pid: number | undefined;
  const cut = ledger.proxy.loseRequest(/rollback/);
  const call = service.run(async () => {
    pid = await backend();
    await write("a");
    throw boom;
  });
  assert.is(await rejection(call), boom);
  await cut;
  assert.is.not(await service.run(backend), pid);
  assert.equal(await ledger.names(), []);
});

test("a lost reply to COMMIT is CommitUnknownError: no retry, and no callback", async () => {
  const seen: string[] = [];
  void ledger.proxy.loseReplyTo(/commit\0/);
  const call = service.retried(async () => {
    afterCommit(() => seen.push("commit"));
    afterRollback(() => seen.push("rollback"));
    await write("a");
  });
  await rejection(call, CommitUnknownError);
  assert.equal([await ledger.names(), seen], [["a"], []]);
});

test("retries rerun the outermost body after a real serialization failure", async () => {
  await ledger.outside.query("insert into entries (name) values ('a')");
  const runs = { outer: 0, inner: 0 };
  await service.retried(async () => {
    await sql("select from entries");
    if (++runs.outer === 1) await ledger.outside.query("update entries set name = name || 'b'");
    await service.retried(async () => {
      runs.inner++;
      await sql("update entries set name = name || 'c'");
    });
  });
  assert.equal([runs, await ledger.names()], [{ outer: 2, inner: 2 }, ["abc"]]);
});

test("retries are for conflicts alone, however the body passes them on, and they run out", async () => {
  const runsOf = async (body, policy = "retrying") => {
    let runs = 0;
    await rejection(ledger.transaction(() => body(runs++), policy));
    return runs;
  };
  assert.is(await runsOf(() => raise("40001"), "default"), 1);
  assert.is(await runsOf(() => raise("23505")), 1);
  assert.is(await runsOf(() => raise("40001")), 3);
  assert.is(await runsOf(() => raise("40P01")), 3);
  assert.is(await runsOf(() => raise("40001").catch(() => {})), 3);
  assert.is(await runsOf(() => raise("40001").catch(() => Promise.reject(boom))), 3);
});

test("the timeout rolls back, whatever the transaction is waiting for", async () => {
  const waits = [
    () => gate().opened,
    () => sql("select pg_sleep(600)"),
    () => void sql("select pg_sleep(600)").catch(() => {}),
    () =>
      void managedClient()
        .get()
        .query(new Query("select pg_sleep(600)").on("error", () => {})),
  ];
  for (const wait of waits) {
    const call = ledger.transaction(() => write("a").then<unknown>(wait), "brief");
    assert.match((await rejection(call, TransactionTimeoutError)).message, '"brief"');
    await eventually(async () => (await ledger.openTransactions()) === 0);
  }
  assert.equal(await ledger.names(), []);
});

test("a body that goes on after its timeout can write nothing", async () => {
  const { opened, open } = gate();
  const late = gate<Promise<unknown>>();
  await rejection(ledger.transaction(() => late.open(opened.then(() => write("a"))) ?? opened, "brief"));
  open();
  await rejection(late.opened, TransactionClosedError);
});

test("callbacks run in order, outside the transaction, before the call settles", async () => {
  for (const commits of [true, false]) {
    const seen: unknown[] = [];
    const call = service.run(async () => {
      await write(String(commits));
      for (const [name, after] of Object.entries({ afterCommit, afterRollback })) {
        after(() => sleep(5).then(async () => seen.push(name, await ledger.names())));
        after(async () => seen.push((await rejection(sql("select 1"))).code));
        after(async () => seen.push(await service.run(() => sql("select 1 as own"))));
      }
      if (!commits) throw boom;
    });
    await (commits ? call : rejection(call));
    assert.equal(seen, [commits ? "afterCommit" : "afterRollback", ["true"], "TRANSACTION_BOUNDARY", [{ own: 1 }]]);
  }
});

test("a callback's error only warns", async () => {
  let hasRunNext = false;
  const warnings = await warningsDuring(() =>
    service.run(async () => {
      afterCommit(() => Promise.reject(boom));
      afterCommit(() => (hasRunNext = true));
    }),
  );
  assert.ok(hasRunNext);
  assert.equal(
    warnings.map(({ code, cause }) => [code, cause]),
    [["ONCEWARD_CALLBACK_FAILED", boom]],
  );
});

test("each retried attempt has callbacks of its own", async () => {
  const seen: string[] = [];
  let attempts = 0;
  await service.retried(async () => {
    const attempt = ++attempts;
    afterCommit(() => seen.push(`commit ${attempt}`));
    afterRollback(() => seen.push(`rollback ${attempt}`));
    if (attempt === 1) await raise("40001");
  });
  assert.equal(seen, ["rollback 1", "commit 2"]);
});

test("a callback needs a transaction, and must be a function", async () => {
  for (const after of [afterCommit, afterRollback]) {
    await rejection((async () => after(() => {}))(), TransactionBoundaryError);
    await rejection(
      ledger.transaction(() => after(Promise.resolve() as any)),
      InvalidArgumentError,
    );
  }
});

test.run();
