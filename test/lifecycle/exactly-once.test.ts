import { deepStrictEqual as equal, match } from "node:assert/strict";
import { ConfigurationError, configure, Idempotent, JdbcTransaction } from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { withRuntime } from "../stores/stores.js";

class ApartFromStore {
  @JdbcTransaction({ policy: "orders" })
  @Idempotent({ key: "#id", codec: "json" })
  async place(id: string): Promise<string> {
    return id;
  }
}

const database = async () => postgres({ connectionString: await freshDatabase() });

test("a method whose record cannot join its writing transaction stops start-up, with the reason and the fix", async () => {
  const transactions = { orders: { database: await database() } };
  for (const store of [await database(), memory()]) {
    const { faults } = await rejection(configure({ store, transactions }), ConfigurationError);
    match(faults.join(), /^ApartFromStore.place would not be exactly once: .*"orders".*completion: "autonomous"/);
  }
});

test("it starts if it is said to be autonomous, only reads, or reaches the store's database another way", async () => {
  const connectionString = await freshDatabase();
  const store = postgres({ connectionString });
  for (const options of [
    { transactions: { orders: { database: await database() } }, idempotency: { completionMode: "autonomous" } },
    { transactions: { orders: { database: await database(), readOnly: true } } },
    { transactions: { orders: { database: postgres({ connectionString }) } } },
  ] as const) {
    equal(await withRuntime({ store, ...options }, () => new ApartFromStore().place("a")), "a");
  }
});

test.run();
