import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "pg";

/** Just short of the runtime's patience for a reply, whose end would free those that a fault holds up. */
const FAULT_MS = 9000;

/** Gives what `action` does, but fails if it is held up for as long as the fault lasts. */
export async function despiteFault<Value>(action: Promise<Value>): Promise<Value> {
  const finished = new AbortController();
  const overdue = sleep(FAULT_MS, undefined, { signal: finished.signal }).then(() => {
    throw new Error("It was held up for as long as the fault lasted.");
  });
  return await Promise.race([action, overdue]).finally(() => finished.abort());
}

/** Runs `text` in a transaction, which keeps its locks until `action` has finished despite them, and rolls back. */
export async function whileUncommitted<Value>(
  url: string,
  text: string,
  values: unknown[],
  action: () => Promise<Value>,
): Promise<Value> {
  const client = new Client({ connectionString: url });
  await client.connect();
  try {
    await client.query("begin");
    await client.query(text, values);
    return await despiteFault(action());
  } finally {
    await client.end();
  }
}
