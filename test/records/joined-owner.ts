/** A child process whose joined call writes, runs `statement`, and goes on when its parent says. */
import { configure, OncewardError } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";
import { sql, write } from "../transactions/ledger.js";

export const JOINED = { scope: "joined-owner", key: "key", codec: "json", completion: "join-transaction" } as const;

async function main(): Promise<void> {
  const { settings, send, next } = parent();
  const { url, lease, timeout, statement, writesAgain } = settings;
  const runtime = await configure({
    store: postgres({ connectionString: url }),
    transactions: { default: { timeout } },
  });
  const body = async () => {
    await write("owner");
    await send("started");
    if (statement) await sql(statement);
    await next("go");
    if (writesAgain) await write("owner");
    return "owner";
  };
  await runtime
    .transaction("default", () => runtime.execute({ ...JOINED, lease }, body))
    .then(
      (result) => send("ended", { result }),
      (error) => send("ended", { isOurs: error instanceof OncewardError, code: error.code, message: error.message }),
    );
}

if (require.main === module) void main();
