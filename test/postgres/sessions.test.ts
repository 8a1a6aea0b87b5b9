import { deepStrictEqual as equal, match, throws } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import {
  currentOperation,
  Idempotent,
  JdbcTransaction,
  managedClient,
  NoOperationError,
  StoreUnavailableError,
  TransactionBoundaryError,
} from "onceward";
import { postgres } from "onceward/postgres";
import { Query } from "pg";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { withRuntime } from "../stores/stores.js";

class LeastPrivilege {
  @JdbcTransaction({ policy: "app" })
  @Idempotent({ key: "#_key" })
  async run(_key: string, body: () => Promise<unknown>): Promise<void> {
    await body();
  }
}

test("a connection keeps nothing of the call that opened it", async () => {
  const connectionString = await freshDatabase();
  const transactions = { app: { database: postgres({ connectionString }) } };
  await withRuntime({ store: postgres({ connectionString }), transactions }, async (runtime) => {
    await runtime.execute({ scope: "opens", key: 1 }, () => runtime.transaction("app", () => {}));
    const inCallback = () =>
      new Promise((resolve) => {
        managedClient("app")
          .get()
          .query(new Query("select 1"))
          .on("row", () => resolve((async () => currentOperation())()));
      });
    await rejection(runtime.transaction("app", inCallback), NoOperationError);
  });
});

test("a policy that reaches the store's database as another role still joins it", async () => {
  const url = await freshDatabase();
  const role = `app_${randomUUID().slice(0, 8)}`;
  await query(url, `create role ${role} login`);
  const transactions = { app: { database: postgres({ connectionString: url.replace("postgres@", `${role}@`) }) } };
  await withRuntime({ store: postgres({ connectionString: url }), transactions }, async () => {
    const refusal = await rejection(
      new LeastPrivilege().run("key", async () => {}),
      StoreUnavailableError,
    );
    match(refusal.message, /permission denied for schema onceward/);

    await query(url, `grant usage on schema onceward to ${role}; grant all on onceward.records to ${role}`);
    await new LeastPrivilege().run("key", async () => {
      equal(await query(url, "select from onceward.records"), []);
      throws(() => managedClient("default").getOrPool(), TransactionBoundaryError);
      await rejection(managedClient("app").get().query("deallocate all"), TransactionBoundaryError);
    });
    equal(await query(url, "select state from onceward.records"), [{ state: "completed" }]);
  });
});

test.run();
