import { Pool, type PoolConfig } from "pg";
import { ConfigurationError } from "../../runtime/errors.js";
import type { Database } from "../../runtime/operations/store.js";
import { ignore } from "../../runtime/support/deferred.js";
import { within } from "../../runtime/support/time.js";
import { cancelStatement } from "./connection/cancel.js";
import { absorbConnectionErrors } from "./connection/pool-errors.js";
import { dropReadOnlyConnections } from "./connection/read-only-watch.js";
import type { Pools } from "./connection/server.js";
import { PATIENCE_MS } from "./connection/session.js";
import { assertSupportedClient, clientClassOf } from "./connection/supported-client.js";
import { PostgresDatabase } from "./postgres-database.js";

/** Shared, first come first served, by the lanes of all batches and by background work. Each opens when needed. */
const OWN_CONNECTIONS = 6;

/** pg's pool options, or a pool that the application owns and ends. */
export type PostgresOptions = PoolConfig | { readonly pool: Pool };

/**
 * A PostgreSQL database, to use as the store, for transactions, or both. It connects in `configure`. Beside the
 * pool, which serves transactions, it opens up to seven connections of its own with the same options.
 *
 * @example
 * await configure({ store: postgres({ connectionString: process.env.DATABASE_URL }) });
 */
export function postgres(options: PostgresOptions = {}): Database {
  if (typeof options !== "object" || options === null || "connect" in options) {
    throw new ConfigurationError(["postgres() takes pg's pool options, as in { connectionString }, or { pool }."]);
  }
  if ("pool" in options && (typeof options.pool?.options !== "object" || !clientClassOf(options.pool))) {
    throw new ConfigurationError(["`pool` must be a Pool of the pg package."]);
  }
  if ("pool" in options && Object.keys(options).length > 1) {
    throw new ConfigurationError(["postgres({ pool }) takes no other option. Give pg's options to the pool itself."]);
  }
  // A pool opens nothing until it is used.
  assertSupportedClient("pool" in options ? options.pool : new Pool(options));
  return new RemoteDatabase(options);
}

class RemoteDatabase extends PostgresDatabase {
  readonly isSingleSession = false;
  readonly #options: PostgresOptions;

  constructor(options: PostgresOptions) {
    super();
    this.#options = options;
  }

  assertSpareConnection(): void {}

  protected async openPools(): Promise<Pools> {
    const options = this.#options;
    const application = "pool" in options ? options.pool : createPool(options);
    const own = createOwnPool(application, OWN_CONNECTIONS);
    const heartbeats = createOwnPool(application, 1);
    const stopWatching = dropReadOnlyConnections(application);
    const stopAbsorbing = absorbConnectionErrors(application);

    const created = "pool" in options ? [own, heartbeats] : [own, heartbeats, application];
    return {
      application,
      own,
      heartbeats,
      cancel: cancelStatement,
      async close() {
        stopWatching();
        await within(PATIENCE_MS, Promise.all(created.map((pool) => pool.end())));
        if ("pool" in options) stopAbsorbing();
      },
    };
  }
}

function createOwnPool(application: Pool, max: number): Pool {
  // pg hides the password from a spread.
  const { password } = application.options;
  const Client = clientClassOf(application);
  const pool = createPool({ ...application.options, password, Client, min: 0, max, allowExitOnIdle: true });
  // Where an application sets a role on each new connection, these need it too.
  for (const listener of application.listeners("connect")) pool.on("connect", listener as () => void);
  return pool;
}

function createPool(options: PoolConfig): Pool {
  const connectionTimeoutMillis = options.connectionTimeoutMillis || PATIENCE_MS;
  // The pool drops an idle connection that fails. Without a listener, that would also end the process.
  return new Pool({ keepAlive: true, allowExitOnIdle: true, ...options, connectionTimeoutMillis }).on("error", ignore);
}
