import { once } from "node:events";
import {
  CommitUnknownError,
  currentOperation,
  Idempotent,
  InFlightError,
  JdbcTransaction,
  LimitExceededError,
  managedClient,
  TransactionBoundaryError,
  TransactionClosedError,
  TransactionRolledBackError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate, rejection } from "../harness/expect.js";
import { LEVELS, Ledger, ledgerDatabase, raise, sql, write } from "../transactions/ledger.js";

const ledger = new Ledger(test, async () => {
  const other = postgres({ connectionString: await ledgerDatabase() });
  return { transactions: { other: { database: other } } };
});
const boom = new Error("boom");
const failing = (name: string) => () => write(name).then(() => Promise.reject(boom));
const never = async (): Promise<string> => assert.unreachable("the body ran") as never;

type Body = () => Promise<string>;

class JoinedLedger {
  @JdbcTransaction()
  @Idempotent({ key: "#key", codec: "json" })
  async "read committed"(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @Idempotent({ key: "#key", codec: "json", completion: "join-transaction" })
  @JdbcTransaction({ policy: "repeatable read" })
  async "repeatable read"(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "serializable" })
  @Idempotent({ key: "#key", codec: "json", completion: "join-transaction" })
  async serializable(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @Idempotent({ key: "#key", codec: "json", completion: "join-transaction", waitTimeout: "PT0S" })
  async inCallers(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "savepoint" })
  @Idempotent({ key: "#key", codec: "json" })
  async inSavepoint(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "new" })
  @Idempotent({ key: "#key", codec: "json" })
  async apart(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "retrying" })
  @Idempotent({ key: "#key", codec: "json" })
  async retried(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }
}
const service = new JoinedLedger();
const execute = (key: string, options: object, body: () => unknown = () => write(key)) =>
  ledger.runtime.execute({ scope: "joined", key, completion: "join-transaction", ...options }, body);

for (const level of LEVELS) {
  test(`${level}: the record commits with the writes, and duplicates replay it`, async () => {
    const first = service[level]("a", async () => {
      assert.equal(await ledger.records(), []);
      return await write("a");
    });
    assert.equal(await Promise.all([first, service[level]("a", never)]), ["a", "a"]);
    assert.is(await service[level]("a", never), "a");
    assert.equal([await ledger.names(), await ledger.records()], [["a"], ["completed"]]);
  });

  test(`${level}: a body that throws leaves neither, and a waiting duplicate takes over`, async () => {
    const [first, second] = [service[level]("a", failing("lost")), service[level]("a")];
    assert.is(await rejection(first), boom);
    assert.is(await second, "a");
    assert.equal(await ledger.names(), ["a"]);
    assert.equal(
      ledger.events.map(({ type }) => type),
      ["acquired", "failed", "acquired", "executed"],
    );
  });

  test(`${level}: distinct keys do not conflict while the table is small`, async () => {
    const keys = Array.from({ length: 100 }, (_, n) => `key ${n}`);
    await Promise.all(keys.map((key) => service[level](key)));
    assert.is((await ledger.names()).length, keys.length);
  });

  test(`${level}: a first call adds no round trip`, async () => {
    assert.is(await ledger.roundTrips(() => ledger.transaction(() => write("plain"), level)), 3);
    assert.is(await ledger.roundTrips(() => service[level]("joined")), 3);
  });

  test(`${level}: a replay writes nothing`, async () => {
    const version = async () => (await ledger.outside.query("select xmin, xmax from onceward.records")).rows;
    await service[level]("a");
    const before = await version();
    const transactionId = await ledger.transaction(async () => {
      await service[level]("a", never);
      return await sql("select txid_current_if_assigned() as id");
    }, level);
    assert.equal(transactionId, [{ id: null }]);
    await service[level]("a", never);
    assert.equal(await version(), before);
  });

  test(`${level}: an expired record is taken over`, async () => {
    await service[level]("a");
    await ledger.outside.query("update onceward.records set expires_at = now()");
    await service[level]("a", () => write("again"));
    assert.is(await service[level]("a", never), "again");
  });

  test(`${level}: a caller's rollback drops the records of its batch`, async () => {
    const batch = () => Promise.all(["a", "b", "a"].map((key) => service.inCallers(key)));
    await rejection(ledger.transaction(() => batch().then(failing("c")), level));
    assert.equal(await ledger.records(), []);
    assert.equal(await ledger.transaction(batch, level), ["a", "b", "a"]);
    assert.equal(await ledger.transaction(batch, level), ["a", "b", "a"]);
    assert.equal(await ledger.names(), ["a", "b"]);
  });
}

test("a record that is newer than the caller's snapshot is a conflict to retry, never a second run", async () => {
  const overtaken = (key: string) => {
    let runs = 0;
    return async () => {
      await sql("select 1");
      if (++runs === 1) await ledger.transaction(() => service.inCallers(key), "new");
      return await service.inCallers(key, never);
    };
  };
  const error = await rejection(ledger.transaction(overtaken("a"), "repeatable read"), TransactionRolledBackError);
  assert.is((error.cause as any).code, "40001");
  assert.is(await ledger.transaction(overtaken("b"), "retrying"), "b");
  assert.is(await ledger.transaction(overtaken("c"), "read committed"), "c");
  assert.equal(await ledger.names(), ["a", "b", "c"]);
});

test("a conflict on the claim before the body starts the transaction again, with no retries to spend", async () => {
  for (const level of ["repeatable read", "serializable"] as const) {
    await service[level](level);
    // The claim takes its snapshot, and then waits for a newer version of the record.
    const rival = await ledger.outside.connect();
    await rival.query("begin; update onceward.records set started_at = now()");
    const duplicate = service[level](level, never);
    const waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    await eventually(async () => (await ledger.outside.query(waiting)).rowCount);
    await rival.query("commit").finally(() => rival.release());
    assert.is(await duplicate, level);
  }
});

test("retries run the body again under a new claim", async () => {
  let runs = 0;
  await service.retried("a", () =>
    write(`run ${++runs}`).then((name) => (runs < 3 ? raise("40001").then(never) : name)),
  );
  assert.is(await service.retried("a", never), "run 3");
  assert.equal(await ledger.names(), ["run 3"]);
});

test("it is refused before the body without a transaction that can write to the store", async () => {
  await rejection(service.inCallers("a", never), TransactionBoundaryError);
  for (const policy of ["other", "read-only"]) {
    await ledger.transaction(() => rejection(service.inCallers("a", never), TransactionBoundaryError), policy);
  }
});

test("a body that also writes in a surrounding transaction is refused, as its record could outlast that", async () => {
  const writeToOther = () => managedClient("other").get().query("insert into entries (name) values ('x')");
  const call = ledger.transaction(
    () =>
      rejection(
        service.apart("a", () => writeToOther().then(() => write("a"))),
        TransactionBoundaryError,
      ),
    "other",
  );
  await rejection(call, TransactionRolledBackError);
  assert.equal([await ledger.names(), await ledger.records()], [[], []]);
});

test("a body that throws dooms its caller's transaction", async () => {
  const call = ledger.transaction(() =>
    service.inCallers("a").then(() => rejection(service.inCallers("b", failing("b")))),
  );
  await rejection(call, TransactionRolledBackError);
  assert.equal([await ledger.names(), await ledger.records()], [[], []]);
});

test("no one outside sees an uncommitted result, and being turned away dooms nothing", async () => {
  await ledger.transaction(async () => {
    await service.inCallers("a");
    await ledger.transaction(async () => {
      await rejection(service.inCallers("a", never), InFlightError);
      await write("kept");
    }, "new");
  });
  assert.equal(await ledger.names(), ["a", "kept"]);
});

test("a call that reaches its own key again is turned away at once", async () => {
  const recursing = () => rejection(service.inCallers("a", never), InFlightError).then(() => "outer");
  assert.is(await ledger.transaction(() => service.inCallers("a", recursing)), "outer");
});

test("a duplicate in a savepoint, which may be holding up the first call, waits only its waitTimeout", async () => {
  const resume = gate();
  await ledger.transaction(async () => {
    const first = execute("a", { lease: "PT1H" }, () => resume.opened.then(() => write("a")));
    const duplicate = () => execute("a", { lease: "PT1H", waitTimeout: "PT0.01S" }, never);
    await rejection(
      ledger.transaction(() => resume.open() ?? duplicate(), "savepoint"),
      InFlightError,
    );
    await first;
  });
  assert.equal(await ledger.names(), ["a"]);
});

test("a savepoint that rolls back drops its records, and frees their keys for others at once", async () => {
  await ledger.transaction(async () => {
    await rejection(service.inSavepoint("a", () => service.inCallers("b").then(failing("lost"))));
    await ledger.transaction(() => service.inCallers("b", () => write("b elsewhere")), "new");
    assert.equal(await Promise.all([service.inSavepoint("a"), service.inSavepoint("a", never)]), ["a", "a"]);
  });
  assert.equal(
    [await ledger.names(), await ledger.records()],
    [
      ["b elsewhere", "a"],
      ["completed", "completed"],
    ],
  );
});

test("a result is not replayed from a savepoint that was rolled back while it still ran", async () => {
  const [recorded, resume] = [gate(), gate()];
  let stray: Promise<unknown> | undefined;
  await ledger.transaction(async () => {
    const abandon = async () => {
      const lingering = () => service.inCallers("a", () => write("lost")).then(() => recorded.open() ?? resume.opened);
      stray = rejection(ledger.transaction(lingering, "savepoint"), TransactionClosedError);
      await recorded.opened;
      throw boom;
    };
    await rejection(ledger.transaction(abandon, "savepoint"));
    await service.inCallers("a").finally(resume.open);
  });
  await stray;
  assert.equal(await ledger.names(), ["a"]);
});

test("a rollback ends the claim of a body that is still running", async () => {
  const [started, resume] = [gate<AbortSignal>(), gate<string>()];
  let stray: Promise<unknown> | undefined;
  const call = ledger.transaction(async () => {
    stray = service.inCallers("a", () => started.open(currentOperation().signal) ?? resume.opened);
    await started.opened;
  });
  await rejection(call, TransactionRolledBackError);
  assert.ok((await started.opened).aborted);
  assert.is(await ledger.transaction(() => service.inCallers("a")), "a");
  resume.open("late");
  await rejection(stray!, TransactionClosedError);
});

test("a raw ROLLBACK TO cannot part a record from its writes", async () => {
  const [started, resume] = [gate(), gate()];
  const finishedCall = async () => {
    await sql("savepoint mine");
    await service.inCallers("a");
  };
  const runningCall = async () => {
    const written = gate();
    const body = async () => {
      started.open();
      await sql("savepoint mine");
      await write("b").then(() => written.open());
      return await resume.opened.then(() => "b");
    };
    service.inCallers("b", body).catch(() => {});
    await written.opened;
  };
  const savepointThatFailed = async () => {
    await finishedCall();
    await rejection(sql("select 1 / 0; savepoint mine"));
  };
  for (const prepare of [finishedCall, runningCall, savepointThatFailed]) {
    const body = () => prepare().then(() => rejection(sql("rollback to mine"), TransactionBoundaryError));
    assert.match((await rejection(ledger.transaction(body), TransactionRolledBackError)).message, "ROLLBACK TO");
  }
  resume.open();
  const ownSavepoint = () => sql("savepoint own; rollback to own").then(() => write("c"));
  await ledger.transaction(() => service.inCallers("c", ownSavepoint));
  assert.equal([await ledger.names(), await ledger.records()], [["c"], ["completed"]]);
});

test("the shortest lease bounds the transaction's idle time", async () => {
  const limit = async () => Object.values((await sql("show idle_in_transaction_session_timeout"))[0])[0];
  await ledger.transaction(async () => {
    await execute("a", { lease: "PT2H" });
    assert.is(await limit(), "2h");
    await rejection(ledger.transaction(() => execute("b", { lease: "PT1M" }).then(failing("b")), "savepoint"));
    assert.is(await limit(), "2h");
    await Promise.all([execute("c", { lease: "PT5M" }), execute("d", { lease: "PT1H" })]);
    assert.is(await limit(), "5min");
  });
  assert.is(await ledger.transaction(limit), "0");
});

test("a body that stalls past its lease is told, and commits nothing", async () => {
  const stall = async () => {
    const { signal } = currentOperation();
    await write("a");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    await once(signal, "abort");
  };
  await rejection(ledger.transaction(() => execute("a", { lease: "PT0.3S" }, stall)));
  assert.equal([await ledger.names(), await ledger.records()], [[], []]);
});

test("SET LOCAL ROLE holds for the body and its deferred triggers, and not for the record", async () => {
  const role = `${new URL(ledger.url).pathname.slice(1)}_clerk`;
  await ledger.outside.query(`
    create role ${role}; grant all on entries, entries_id_seq to ${role};
    create table notes (n int); grant all on notes to ${role};
    create function sign() returns trigger language plpgsql as
      $$ begin insert into entries (name) values (current_user); return null; end $$;
    create constraint trigger sign after insert on notes initially deferred for each row execute function sign()`);
  const asClerk = async () => {
    await sql(`set local role ${role}; set local search_path = public; insert into notes values (1)`);
    return await service.inCallers("inner", async () => (await sql("select current_user"))[0].current_user);
  };
  assert.is(await service["read committed"]("a", asClerk), role);
  assert.equal([await ledger.names(), await ledger.records()], [[role], ["completed", "completed"]]);
});

test("one transaction holds 1,000 keys, and refuses the next", async () => {
  await ledger.transaction(async () => {
    await Promise.all(Array.from({ length: 1000 }, (_, n) => service.inCallers(`key ${n}`, async () => "done")));
    await rejection(service.inCallers("one more", never), LimitExceededError);
    assert.is(await service.inCallers("key 0", never), "done");
  });
  assert.is((await ledger.records()).length, 1000);
});

test("after a lost COMMIT, redelivery leaves the rows exactly once, whichever way it went", async () => {
  for (const lose of ["loseReplyTo", "loseRequest"] as const) {
    void ledger.proxy[lose](/complete_joined/);
    await rejection(service["read committed"](lose), CommitUnknownError);
    assert.is(await service["read committed"](lose), lose);
  }
  assert.equal(await ledger.names(), ["loseReplyTo", "loseRequest"]);
});

test.run();
