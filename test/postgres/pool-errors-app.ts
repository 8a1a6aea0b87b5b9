/** Holds an idle connection and a lent one, on pools with no error listener, while the test restarts the database. */
import { configure, managedClient } from "onceward";
import { postgres } from "onceward/postgres";
import { Pool } from "pg";
import { eventually } from "../harness/expect.js";
import { parent } from "../harness/worker.js";

async function main(): Promise<void> {
  const { settings, send, next } = parent();
  const options = { connectionString: settings.url, idleTimeoutMillis: 0 };
  await configure({ store: postgres(settings.isOwn ? { pool: new Pool(options) } : options) });
  const pool = managedClient().getOrPool() as Pool;
  const lent = await pool.connect();
  const ended = new Promise((resolve) => lent.once("end", resolve));
  await pool.query("select");
  await send("ready");

  await Promise.all([next("restarted"), ended, eventually(() => pool.idleCount === 0)]);
  const refusal = await lent.query("select").catch((error) => error.message);
  lent.release();
  await send("lived", [refusal, (await pool.query("select 1 as one")).rows]);
}

void main();
