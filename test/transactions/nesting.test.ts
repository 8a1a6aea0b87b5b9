import { AsyncResource } from "node:async_hooks";
import {
  afterCommit,
  afterRollback,
  JdbcTransaction,
  managedClient,
  StoreUnavailableError,
  TransactionBoundaryError,
  TransactionClosedError,
  TransactionRolledBackError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate, rejection } from "../harness/expect.js";
import { Ledger, ledgerDatabase, sql, write } from "./ledger.js";

const ledger: Ledger = new Ledger(test, async () => {
  const other = postgres({ connectionString: await ledgerDatabase() });
  const scarce = postgres({ connectionString: ledger.url, max: 1, connectionTimeoutMillis: 2000 });
  return {
    transactions: {
      twin: { database: postgres({ connectionString: ledger.url }) },
      elsewhere: { database: postgres({ connectionString: ledger.url, options: "-c search_path=elsewhere" }) },
      other: { database: other },
      "other-new": { database: other, nesting: "new" },
      scarce: { database: scarce, nesting: "new" },
    },
  };
});
const boom = new Error("boom");
const failing = (name: string) => () => write(name).then(() => Promise.reject(boom));
const transactionId = async (policy?: string) =>
  (await managedClient(policy).get().query("select txid_current() as id")).rows[0].id;

class NestedLedger {
  @JdbcTransaction
  async join<T>(body: () => Promise<T>): Promise<T> {
    return await body();
  }

  @JdbcTransaction({ policy: "savepoint" })
  async savepoint<T>(body: () => Promise<T>): Promise<T> {
    return await body();
  }

  @JdbcTransaction({ policy: "new" })
  async apart<T>(body: () => Promise<T>): Promise<T> {
    return await body();
  }

  @JdbcTransaction
  async throughThis(): Promise<boolean> {
    return (await transactionId()) === (await this.join(transactionId));
  }
}
const service = new NestedLedger();

test("a call through this joins the open transaction", async () => {
  assert.ok(await service.throughThis());
});

test("policies on one database share its open transaction, even through two postgres() objects", async () => {
  await service.join(async () => {
    for (const policy of ["mandatory", "savepoint", "read committed", "twin"]) {
      assert.is(await ledger.transaction(() => transactionId(policy), policy), await transactionId(), policy);
    }
  });
});

test("a joined body that throws makes the whole transaction rollback-only", async () => {
  const call = service.join(async () => {
    await write("outer");
    assert.is(await rejection(service.join(failing("inner"))), boom);
  });
  assert.is((await rejection(call, TransactionRolledBackError)).cause, boom);
  assert.equal(await ledger.names(), []);
});

test("a joined call that is still writing when the body resolves rolls it back", async () => {
  const [written, resume] = [gate(), gate()];
  let stray: Promise<unknown> | undefined;
  const call = service.join(async () => {
    stray = service.join(async () => {
      await write("first half");
      written.open();
      await resume.opened;
    });
    await written.opened;
  });
  await rejection(call, TransactionRolledBackError);
  resume.open();
  await rejection(stray!, TransactionClosedError);
  assert.equal(await ledger.names(), []);
});

test("mandatory needs an open transaction", async () => {
  await rejection(ledger.transaction(assert.unreachable, "mandatory"), TransactionBoundaryError);
});

test("another database or stricter isolation is refused, and dooms nothing", async () => {
  await ledger.transaction(async () => {
    await write("kept");
    for (const policy of ["other", "serializable"]) {
      await rejection(ledger.transaction(assert.unreachable, policy), TransactionBoundaryError);
    }
    await rejection(transactionId("other"), TransactionBoundaryError);
    await ledger.transaction(() => write("weaker"), "read committed");
  }, "repeatable read");
  await rejection(
    service.join(() => ledger.transaction(assert.unreachable, "repeatable read")),
    TransactionBoundaryError,
  );
  assert.equal(await ledger.names(), ["kept", "weaker"]);
});

test("new commits and rolls back by itself", async () => {
  await rejection(service.join(() => service.apart(() => write("audit")).then(failing("outer"))));
  await service.join(() => rejection(service.apart(failing("inner"))).then(() => write("kept")));
  assert.equal(await ledger.names(), ["audit", "kept"]);
});

test("new on another database leaves the outer transaction within reach", async () => {
  await service.join(async () => {
    const outer = await transactionId();
    await ledger.transaction(async () => {
      assert.is(await transactionId(), outer);
      assert.is.not(await transactionId("other"), outer);
    }, "other-new");
  });
});

test("new is the way for work that outlives its transaction", async () => {
  const { opened, open } = gate();
  const { later } = await service.join(async () => ({ later: opened.then(() => service.apart(() => write("a"))) }));
  open();
  await later;
  assert.equal(await ledger.names(), ["a"]);
});

test("new does not wait for ever for a second connection", async () => {
  await rejection(
    ledger.transaction(() => ledger.transaction(assert.unreachable, "scarce"), "scarce"),
    StoreUnavailableError,
  );
});

test("a savepoint rolls back alone: after a throw, a failed statement or a joined call that threw", async () => {
  await service.join(async () => {
    await write("before");
    assert.is(await rejection(service.savepoint(failing("thrown"))), boom);
    for (const swallowed of [() => sql("select 1 / 0"), () => service.join(failing("joined"))]) {
      const call = service.savepoint(() => write("doomed").then(() => rejection(swallowed())));
      await rejection(call, TransactionRolledBackError);
    }
    await service.savepoint(() => write("released"));
  });
  assert.equal(await ledger.names(), ["before", "released"]);
});

test("a savepoint with no transaction round it begins one", async () => {
  await service.savepoint(() => write("a"));
  assert.equal(await ledger.names(), ["a"]);
});

test("a savepoint that rolls back takes no sibling's and no parent's writes with it", async () => {
  await service.join(async () => {
    const inside = gate();
    await Promise.all([
      rejection(
        service.savepoint(() =>
          write("lost")
            .then(inside.open as () => void)
            .then(failing("lost too")),
        ),
      ),
      service.savepoint(() => write("sibling")),
      inside.opened.then(() => write("parent")),
    ]);
  });
  assert.equal(await ledger.names(), ["sibling", "parent"]);
});

test("a savepoint that outlives the savepoint round it does no harm to the transaction", async () => {
  await service.join(async () => {
    const [inside, resume] = [gate(), gate()];
    let stray: Promise<unknown> | undefined;
    const outer = service.savepoint(async () => {
      stray = service.savepoint(async () => {
        await write("lost");
        inside.open();
        await resume.opened;
      });
      await inside.opened;
      throw boom;
    });
    await rejection(outer);
    resume.open();
    await rejection(stray!, TransactionClosedError);
    await write("kept");
  });
  assert.equal(await ledger.names(), ["kept"]);
});

test("a savepoint drops its callbacks when it rolls back, and hands them on when it does not", async () => {
  const seen: string[] = [];
  const note = async (name: string) => {
    afterCommit(() => seen.push(`${name} committed`));
    afterRollback(() => seen.push(`${name} rolled back`));
  };
  const body = async () => {
    await rejection(service.savepoint(() => note("dropped").then(failing("a"))));
    await service.savepoint(() => note("released"));
    await note("outer");
  };
  await service.join(body);
  await rejection(service.join(() => body().then(failing("b"))));
  assert.equal(seen, ["released committed", "outer committed", "released rolled back", "outer rolled back"]);
});

test("a client stays in its savepoint when a library loses the async context", async () => {
  const withoutContext = AsyncResource.bind((action) => action());
  await service.join(async () => {
    const call = service.savepoint(async () => {
      const client = managedClient().get();
      await withoutContext(() => client.query("insert into entries (name) values ('lost')"));
      throw boom;
    });
    assert.is(await rejection(call), boom);
    await write("kept");
  });
  assert.equal(await ledger.names(), ["kept"]);
});

test("a policy with another search_path neither joins nor writes beside the open transaction", async () => {
  await ledger.transaction(async () => {
    await rejection(
      ledger.transaction(() => write("misplaced"), "elsewhere"),
      TransactionBoundaryError,
    );
    assert.throws(() => managedClient("elsewhere").getOrPool(), /another role or search_path/);
  });
  assert.equal(await ledger.names(), []);
});

test.run();
