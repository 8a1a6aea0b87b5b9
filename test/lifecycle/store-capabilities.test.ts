import {
  ConfigurationError,
  Deduplicated,
  IdempotencyKey,
  Idempotent,
  JdbcTransaction,
  ResourceTransaction,
  type Store,
} from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase } from "../harness/database.js";
import { minimalStore } from "../stores/minimal-store.js";
import { withRuntime } from "../stores/stores.js";

export class StoreNeeds {
  @Idempotent({ key: "#_key" })
  @ResourceTransaction()
  async twoPhase(_key: string): Promise<void> {}

  @Deduplicated
  async deduplicated(@IdempotencyKey _key: string): Promise<void> {}

  @JdbcTransaction
  @Idempotent({ key: "#_key", completion: "join-transaction" })
  async joined(_key: string): Promise<void> {}

  @Idempotent({ key: "#_key" })
  async plain(_key: string): Promise<void> {}

  @JdbcTransaction
  @Idempotent({ key: "#_key", completion: "autonomous" })
  async autonomous(_key: string): Promise<void> {}

  @ResourceTransaction()
  async unrecorded(): Promise<void> {}
}

/** The methods that `configure` names as it refuses `store`. With none given, the policies' database is the store. */
async function refusedOn(store?: Store): Promise<string[]> {
  const database = postgres({ connectionString: await freshDatabase() });
  const options = {
    store: store ?? database,
    transactions: { default: { database } },
    resourceTransactions: { default: { coordinator: database, participants: { stock: database } } },
  };
  try {
    return await withRuntime(options, async () => []);
  } catch (error) {
    assert.instance(error, ConfigurationError);
    return error.faults.map((fault) => /StoreNeeds\.(\w+)/.exec(fault)?.[1] ?? fault);
  }
}

for (const method of ["twoPhase", "deduplicated", "joined"]) {
  test(`a store with only claim, renew and settle is refused for a method that needs more: ${method}`, async () => {
    const refused = await refusedOn(minimalStore());
    assert.ok(refused.includes(method), `refused: [${refused}]`);
  });
}

test("it is not refused for the methods that need no more", async () => {
  const refused = await refusedOn(minimalStore());
  assert.equal(
    refused.filter((method) => !["twoPhase", "deduplicated", "joined"].includes(method)),
    [],
  );
});

test("memory() is refused for none but the joined method", async () => {
  assert.equal(
    (await refusedOn(memory())).filter((method) => method !== "joined"),
    [],
  );
});

test("postgres() is refused for none", async () => {
  assert.equal(await refusedOn(), []);
});

test.run();
