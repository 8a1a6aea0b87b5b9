import {
  afterCommit,
  CommitUnknownError,
  currentOperation,
  Idempotent,
  InFlightError,
  JdbcTransaction,
  managedClient,
  OutcomeUnknownError,
  TransactionClosedError,
  TransactionRolledBackError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually, gate, rejection, warningsDuring } from "../harness/expect.js";
import { LEVELS, Ledger, ledgerDatabase, raise, write } from "../transactions/ledger.js";

const POOL_SIZE = 4;
const ledger = new Ledger(
  test,
  async () => ({
    transactions: {
      persistent: { retries: 1 },
      other: { database: postgres({ connectionString: await ledgerDatabase() }) },
    },
  }),
  { max: POOL_SIZE },
);
const boom = new Error("boom");
const fail = () => Promise.reject(boom);
const never = async (): Promise<string> => assert.unreachable("the body ran") as never;

type Body = () => Promise<string>;

class AutonomousLedger {
  @Idempotent({ key: "#key", codec: "json", waitTimeout: "PT0S" })
  async once(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "persistent" })
  @Idempotent({ key: "#key", codec: "json", completion: "autonomous" })
  async withOwn(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "savepoint" })
  @Idempotent({ key: "#key", codec: "json", completion: "autonomous" })
  async inSavepoint(key: string, body: Body = () => write(key)): Promise<string> {
    return await body();
  }

  @JdbcTransaction({ policy: "other" })
  @Idempotent({ key: "#key", codec: "json", completion: "autonomous" })
  async onOther(key: string): Promise<string> {
    await managedClient("other").get().query("insert into entries (name) values ($1)", [key]);
    return (await ledger.records()).join();
  }
}
const service = new AutonomousLedger();

for (const method of ["once", "withOwn", "inSavepoint"] as const) {
  test(`${method}: a call that did not use the transaction is recorded at once, and a rollback keeps that`, async () => {
    const call = ledger.transaction(async () => {
      await Promise.all([write("lost"), service[method]("mail", async () => "sent")]);
      assert.equal(await ledger.records(), ["completed"]);
      await fail();
    });
    assert.is(await rejection(call), boom);
    assert.is(await service[method]("mail", never), "sent");
  });

  test(`${method}: a call that used it is freed by a rollback, and recorded after the commit`, async () => {
    await rejection(ledger.transaction(() => service[method]("a").then(fail)));
    assert.equal(await ledger.records(), []);
    await ledger.transaction(async () => {
      assert.equal(await Promise.all([service[method]("a"), service[method]("a", never)]), ["a", "a"]);
      assert.equal(await ledger.records(), ["running"]);
    });
    assert.equal([await ledger.names(), await ledger.records()], [["a"], ["completed"]]);
  });
}

test("it works at every isolation level", async () => {
  for (const level of LEVELS) await ledger.transaction(() => write("first").then(() => service.once(level)), level);
  assert.equal(await ledger.records(), ["completed", "completed", "completed"]);
});

test("a call uses the transaction through what it calls, replays or leaves to afterCommit", async () => {
  const call = ledger.transaction(async () => {
    await service.once("caller", () => service.once("inner"));
    await service.once("replayer", () => service.once("inner", never));
    await service.once("deferrer", async () => afterCommit(() => {}) ?? "later");
    await fail();
  });
  assert.is(await rejection(call), boom);
  assert.equal(await ledger.records(), []);
});

test("no one outside sees a result that depends on uncommitted writes", async () => {
  await ledger.transaction(async () => {
    await service.once("a");
    await ledger.transaction(() => rejection(service.once("a", never), InFlightError), "new");
  });
});

test("an afterCommit callback finds the record written", async () => {
  let replayed: string | undefined;
  await ledger.transaction(async () => {
    afterCommit(async () => (replayed = await service.once("a", never)));
    await service.once("a");
  });
  assert.is(replayed, "a");
});

test("a savepoint that rolls back frees the keys that wrote in it", async () => {
  await ledger.transaction(async () => {
    await rejection(ledger.transaction(() => service.once("a", () => write("lost")).then(fail), "savepoint"));
    await service.once("a");
  });
  assert.equal([await ledger.names(), await service.once("a", never)], [["a"], "a"]);
});

test("a duplicate does not replay a call whose savepoint was rolled back under it", async () => {
  const [written, resume] = [gate(), gate<string>()];
  await ledger.transaction(async () => {
    let stray: Promise<unknown> | undefined;
    const abandon = async () => {
      stray = service.once("a", () => write("lost").then(() => written.open() ?? resume.opened));
      await written.opened.then(fail);
    };
    await rejection(ledger.transaction(abandon, "savepoint"));
    const duplicate = service.once("a");
    resume.open("lost");
    await rejection(stray!, TransactionClosedError);
    assert.is(await duplicate, "a");
  });
  assert.equal(await ledger.names(), ["a"]);
});

test("a lease that is known to be lost dooms the transaction", async () => {
  const robbed = async () => {
    const { signal } = currentOperation();
    await write("a");
    await ledger.outside.query("update onceward.records set owner = gen_random_uuid()");
    await eventually(() => signal.aborted);
  };
  await warningsDuring(async () => {
    const call = ledger.transaction(() => ledger.runtime.execute({ scope: "s", key: "a", lease: "PT0.6S" }, robbed));
    assert.is(((await rejection(call, TransactionRolledBackError)).cause as any).code, "LEASE_LOST");
  });
  assert.equal(await ledger.names(), []);
});

test("a lost reply to COMMIT does not free the key", async () => {
  const calls = {
    own: (body?: Body) => service.withOwn("own", body),
    callers: (body?: Body) => ledger.transaction(() => service.once("callers", body)),
    inner: (body: Body = () => ledger.transaction(() => write("inner"))) => service.once("inner", body),
  };
  for (const call of Object.values(calls)) {
    void ledger.proxy.loseReplyTo(/commit\0/);
    await rejection(call(), CommitUnknownError);
    await rejection(call(never), OutcomeUnknownError);
  }
  assert.equal(await ledger.names(), Object.keys(calls));
});

test("retries rerun a call that used the transaction, and replay one that did not", async () => {
  const runs = { outer: 0, mail: 0 };
  await service.withOwn("outer", async () => {
    await service.once("mail", async () => String(++runs.mail));
    await service.once("row");
    if (++runs.outer === 1) await raise("40001");
    return "done";
  });
  assert.equal([runs, await ledger.names()], [{ outer: 2, mail: 1 }, ["row"]]);
});

test("a method whose transaction is on another database may be autonomous", async () => {
  assert.is(await service.onOther("a"), "running");
  assert.equal(await ledger.records(), ["completed"]);
});

test("all finish when every pooled connection is in a transaction that makes an idempotent call", async () => {
  const full = gate();
  let entered = 0;
  const calls = Array.from({ length: 3 * POOL_SIZE }, (_, n) =>
    ledger.transaction(async () => {
      if (++entered === POOL_SIZE) full.open();
      await full.opened;
      await service.once(`mail ${n}`, async () => "sent");
      await service.once(`row ${n}`);
    }),
  );
  await Promise.all(calls);
  assert.is((await ledger.names()).length, calls.length);
});

test.run();
