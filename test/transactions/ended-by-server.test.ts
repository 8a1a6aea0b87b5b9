import { Idempotent, JdbcTransaction, managedTransaction, OncewardError, ResourceTransaction } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate, rejection } from "../harness/expect.js";
import { despiteFault } from "../harness/faults.js";
import { Ledger, write } from "./ledger.js";

const ledger: Ledger = new Ledger(
  test,
  () => {
    const only = postgres({ connectionString: ledger.proxy.url, max: 1 });
    return { resourceTransactions: { default: { coordinator: only, participants: { only }, timeout: "PT5M" } } };
  },
  { max: 1 },
);

type Wait = () => Promise<unknown>;

class WaitingBodies {
  @JdbcTransaction()
  async plain(name: string, wait: Wait): Promise<void> {
    await write(name).then(wait);
  }

  @JdbcTransaction()
  @Idempotent({ key: "#name" })
  async joined(name: string, wait: Wait): Promise<void> {
    await write(name).then(wait);
  }

  @ResourceTransaction()
  async "two-phase"(name: string, wait: Wait): Promise<void> {
    await managedTransaction().get().connection<any>("only").insertInto("entries").values({ name }).execute();
    await wait();
  }
}

const ENDINGS = {
  "the server has ended": () =>
    ledger.outside.query(`select pg_terminate_backend(pid) from pg_locks where relation = 'entries'::regclass
      and database = (select oid from pg_database where datname = current_database())`),
  "has lost its connection": () => ledger.proxy.cut(),
};

for (const kind of ["plain", "joined", "two-phase"]) {
  for (const [ending, end] of Object.entries(ENDINGS)) {
    test(`a ${kind} transaction that ${ending} frees its place in the pool while its body still waits`, async () => {
      const bodies = new WaitingBodies();
      const [waiting, resumed] = [gate(), gate()];
      const ended = bodies[kind]("ended", () => {
        waiting.open();
        return resumed.opened;
      });
      const refused = rejection(ended, OncewardError);
      await waiting.opened;
      await end();
      const next = bodies[kind]("next", async () => {});
      await despiteFault(next).finally(() => {
        resumed.open();
        return Promise.allSettled([next, refused]);
      });
      await refused;
      assert.equal(await ledger.names(), ["next"]);
    });
  }
}

test.run();
