import type { Database, OpenStore, SchemaSettings } from "../../runtime/operations/store.js";
import type { Connection, TransactionPolicy } from "../../runtime/transactions/driver.js";
import type { Transaction } from "../../runtime/transactions/transaction.js";
import type { TwoPhaseDatabase, TwoPhaseDriver } from "../../runtime/two-phase/driver.js";
import { Server } from "./connection/server.js";
import { migrate } from "./migrations/migrate.js";
import { PostgresRecords } from "./records/postgres-records.js";
import { quoteSchema } from "./sql/schema-name.js";
import { isConflict, isTransient } from "./sql/sql-state.js";
import { LocalConnection } from "./transactions/local-connection.js";

/** All that the core asks of PostgreSQL: to be a store, a transaction driver, and a part of two-phase commits. */
export abstract class PostgresDatabase extends Server implements Database, TwoPhaseDriver {
  readonly isConflict = isConflict;
  readonly isTransient = isTransient;

  async openRecords(schema: SchemaSettings): Promise<OpenStore> {
    return new PostgresRecords(this, await this.#install(schema));
  }

  connectionFor(transaction: Transaction, policy: TransactionPolicy): Connection {
    return new LocalConnection(transaction, this, policy);
  }

  async openTwoPhase(schema: SchemaSettings): Promise<TwoPhaseDatabase> {
    const twoPhase: typeof import("./two-phase/open.js") = require("./two-phase/open.js");
    return await twoPhase.openTwoPhase(this, await this.#install(schema));
  }

  /** Gives the schema's quoted name. */
  async #install(schema: SchemaSettings): Promise<string> {
    await this.connect();
    await migrate(this, schema);
    return quoteSchema(schema.name);
  }
}
