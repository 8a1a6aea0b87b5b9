import { performance } from "node:perf_hooks";
import type { PGlite } from "@electric-sql/pglite";
import { Pool, type PoolClient } from "pg";
import { ignore } from "../../../runtime/support/deferred.js";
import { backoff, sleep } from "../../../runtime/support/time.js";
import { PATIENCE_MS } from "../connection/session.js";
import { SessionStream } from "./session-stream.js";

type Connected = (error: Error | undefined, client: PoolClient | undefined, release: PoolClient["release"]) => void;

interface SessionPools {
  readonly own: Pool;
  readonly application: Pool;
  /** Whether the application has the session now. */
  isLent(): boolean;
}

/** PGlite's one session, as two pools: one for the runtime's own statements, and one for the application's. */
export function sessionPools(server: PGlite, assertSpare: () => void): SessionPools {
  const options = {
    user: "postgres",
    ssl: false,
    max: 1,
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: PATIENCE_MS,
    stream: () => new SessionStream(server),
  };
  const session = new Pool(options).on("error", ignore);
  let isLent = false;
  session.on("release", () => {
    isLent = false;
  });

  /** PGlite ignores time-outs, so a statement that waited for a prepared transaction's lock would freeze Node. */
  async function connectWithNonePrepared(): Promise<PoolClient> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let attempt = 0; performance.now() < deadline; attempt++) {
      const client = await session.connect();
      const prepared = await client.query("select from pg_prepared_xacts").catch((error) => {
        client.release(error);
        throw error;
      });
      if (prepared.rowCount === 0) return client;
      client.release();
      await sleep(backoff(attempt));
    }
    throw new Error("the embedded database holds a prepared transaction, which recovery must finish first");
  }

  async function connect(): Promise<PoolClient> {
    assertSpare();
    const client = await connectWithNonePrepared();
    isLent = true;
    return client;
  }

  // `query` goes through `connect` too, in its callback form.
  const application = Object.assign(new Pool(options), {
    connect: (callback?: Connected) =>
      callback
        ? void connect().then(
            (client) => callback(undefined, client, client.release),
            (error) => callback(error, undefined, ignore),
          )
        : connect(),
    end: () => session.end(),
  }) as Pool;

  return { own: session, application, isLent: () => isLent };
}
