import { Idempotent, JdbcTransaction } from "onceward";

export * from "./library.js";

export class BundledOrders {
  @JdbcTransaction({ policy: "savepoint" })
  async inSavepoint(body: () => Promise<string>): Promise<string> {
    return await body();
  }

  @Idempotent({ key: "#_key", codec: "json", waitTimeout: "PT0S" })
  async once(_key: string, body: () => Promise<string>): Promise<string> {
    return await body();
  }

  @JdbcTransaction
  @Idempotent({ key: "#_key", codec: "json" })
  async joined(_key: string, body: () => Promise<string>): Promise<string> {
    return await body();
  }
}
