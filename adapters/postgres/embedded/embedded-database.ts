import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { ConfigurationError, OncewardError, TransactionBoundaryError } from "../../../runtime/errors.js";
import type { OpenStore, SchemaSettings } from "../../../runtime/operations/store.js";
import { ignore } from "../../../runtime/support/deferred.js";
import { within } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import { currentFrames } from "../../../runtime/transactions/current-frames.js";
import type { Pools } from "../connection/server.js";
import { PATIENCE_MS } from "../connection/session.js";
import { PostgresDatabase } from "../postgres-database.js";
import { createCluster } from "./create-cluster.js";
import { lockFolder } from "./lock-folder.js";
import { sessionPools } from "./session-pools.js";
import { withoutAlarms } from "./without-alarms.js";

const MAX_PREPARED_TRANSACTIONS = 100;
const MAX_RENEWAL_WAIT_MS = 100;

export class EmbeddedDatabase extends PostgresDatabase {
  readonly isSingleSession = true;
  readonly #folder: string;
  #isSessionLent = (): boolean => false;

  constructor(dataDir: string) {
    super();
    this.#folder = resolve(dataDir);
  }

  assertSpareConnection(): void {
    if (!currentFrames().some(({ transaction }) => transaction.covers(this.identity) && !transaction.isEnded)) return;
    throw new TransactionBoundaryError(
      "An embedded database has one connection, and the open transaction holds it. Use joined completion, make " +
        "the call outside the transaction, or use postgres().",
    );
  }

  override async connect(): Promise<void> {
    await super.connect();
    // Two embedded servers can report the same start time.
    this.identity = this.#folder;
  }

  override async openRecords(schema: SchemaSettings): Promise<OpenStore> {
    const store = await super.openRecords(schema);
    const renew = store.renew.bind(store);
    store.renew = async (attempt) => {
      const renewal = renew(attempt);
      for (;;) {
        const isOwner = await within(Math.min(attempt.request.lease / 6, MAX_RENEWAL_WAIT_MS), renewal);
        // While a transaction holds the renewal up, nobody can take the key either: there is no other session.
        if (isOwner !== undefined || this.#isSessionLent()) return isOwner ?? true;
      }
    };
    return store;
  }

  protected async openPools(): Promise<Pools> {
    try {
      return await this.#startServer();
    } catch (cause) {
      if (cause instanceof OncewardError) throw cause;
      const fault = `The embedded database in ${this.#folder} could not be opened: ${messageOf(cause)}.`;
      throw new ConfigurationError([fault], { cause });
    }
  }

  async #startServer(): Promise<Pools> {
    await mkdir(this.#folder, { recursive: true });
    const unlock = await lockFolder(this.#folder);
    try {
      const dataDir = join(this.#folder, "cluster");
      await createCluster(dataDir);
      const startParams = [
        ...PGlite.defaultStartParams,
        "-c",
        `max_prepared_transactions=${MAX_PREPARED_TRANSACTIONS}`,
      ];
      const server = await PGlite.create({ dataDir, startParams, extensions: { withoutAlarms } });
      const { own, application, isLent } = sessionPools(server, () => this.assertSpareConnection());
      this.#isSessionLent = isLent;
      return {
        own,
        heartbeats: own,
        application,
        cancel: ignore,
        async close() {
          await within(PATIENCE_MS, own.end());
          await server.close().finally(unlock);
        },
      };
    } catch (error) {
      await unlock();
      throw error;
    }
  }
}
