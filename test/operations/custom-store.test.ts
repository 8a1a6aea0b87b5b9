import {
  currentOperation,
  managedTransaction,
  ResourceTransaction,
  type Runtime,
  type Store,
  TransactionRolledBackError,
} from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { eventually, gate, rejection } from "../harness/expect.js";
import { minimalStore } from "../stores/minimal-store.js";
import { withRuntime } from "../stores/stores.js";
import { ledgerDatabase, write } from "../transactions/ledger.js";
import { preparedIn, published } from "../two-phase/databases.js";

const BRIEF = { scope: "custom-store", key: "key", lease: "PT0.2S" };
const LEASE_MS = 200;
const LASTING = { scope: "custom-store", key: "key" };

class CustomStoreStock {
  @ResourceTransaction()
  async change(body: () => Promise<unknown>): Promise<void> {
    await body();
  }
}

let url: string;
test.before.each(async () => {
  url = await ledgerDatabase();
});

function on(store: Store, action: (runtime: Runtime) => Promise<void>) {
  const database = postgres({ connectionString: url });
  const resourceTransactions = { default: { coordinator: database, participants: { stock: database } } };
  return withRuntime({ store, transactions: { default: { database } }, resourceTransactions }, action);
}

const refuse = () => Promise.reject(new Error("The store is out of reach."));
const entries = async () => (await query(url, "select from entries")).length;
const sell = () => managedTransaction().get().write("stock", "item", "sold");

/** Resolves once a lease that began before this call, and was not renewed, has certainly expired. */
function untilLeaseEnds() {
  const end = performance.now() + LEASE_MS;
  return eventually(() => performance.now() > end);
}

test("when renewals fail until the lease ends, the signal aborts", () =>
  on(minimalStore(refuse), async (runtime) => {
    const reason = gate<any>();
    const body = async () => {
      const { signal } = currentOperation();
      await eventually(() => signal.aborted).finally(() => reason.open(signal.reason));
    };
    await Promise.allSettled([runtime.execute(BRIEF, body)]);
    assert.is((await reason.opened)?.code, "LEASE_LOST");
  }));

test("a transaction then rolls back, and a body that catches its error records no success", () =>
  on(minimalStore(refuse), async (runtime) => {
    let error: unknown;
    const body = async () => {
      await untilLeaseEnds();
      await runtime.transaction("default", () => write("entry")).catch((thrown) => (error = thrown));
      return "written";
    };
    await Promise.allSettled([runtime.execute(BRIEF, body)]);
    assert.is(await entries(), 0, "the transaction committed");
    assert.instance(error, TransactionRolledBackError);
    assert.equal(await runtime.execute(LASTING, () => "again"), { outcome: "executed", value: "again" });
  }));

test("when only one renewal fails, the transaction commits and the result is replayed", () => {
  let renewals = 0;
  return on(
    minimalStore(async () => (++renewals === 1 ? refuse() : undefined)),
    async (runtime) => {
      await runtime.execute(BRIEF, async () => {
        await eventually(() => renewals > 3);
        return await runtime.transaction("default", () => write("entry"));
      });
      assert.is(await entries(), 1);
      assert.equal(await runtime.execute(LASTING, () => "again"), { outcome: "replayed", value: "entry" });
    },
  );
});

test("a call whose record could not follow the decision rolls the surrounding resource transaction back", () =>
  on(minimalStore(), async (runtime) => {
    await rejection(new CustomStoreStock().change(() => runtime.execute(LASTING, sell)));
    assert.equal([await published(url, "item"), await preparedIn(url)], [undefined, []]);
    assert.is((await runtime.execute(LASTING, () => {})).outcome, "executed");
  }));

test("a call that does not write through that transaction lets it commit", () =>
  on(minimalStore(), async (runtime) => {
    await new CustomStoreStock().change(() => sell().then(() => runtime.execute(LASTING, () => "sent")));
    assert.is(await published(url, "item"), "sold");
  }));

test("on memory(), a call that writes through it commits with it", () =>
  on(memory(), async (runtime) => {
    await new CustomStoreStock().change(() => runtime.execute(LASTING, sell));
    assert.is(await published(url, "item"), "sold");
    assert.is((await runtime.execute(LASTING, () => {})).outcome, "replayed");
  }));

test.run();
