import { createHash } from "node:crypto";
import { call } from "./transfers.js";

export const ACCOUNTS = ["ann", "bob", "cyd", "dee", "eve"];

/** Four numbers from 0 to 255 that depend only on `parts`. */
export function draw(...parts: unknown[]): number[] {
  return [...createHash("sha256").update(parts.join()).digest().subarray(0, 4)];
}

/** A lane is an endless list of transfers, made one after another. The amount moves in either direction. */
export function transferOf(seed: number, lane: string, index: number) {
  const [source, destination, amount] = draw(seed, lane, index);
  const accounts = { source: ACCOUNTS[source % ACCOUNTS.length], destination: ACCOUNTS[destination % ACCOUNTS.length] };
  return { key: `${lane}/${index}`, accounts, changes: { source: 127.5 - amount, destination: amount - 127.5 } };
}

/** Makes the transfer once, and says whether this call did. */
export async function makeTransfer({ key, accounts, changes }: ReturnType<typeof transferOf>): Promise<boolean> {
  let hasRun = false;
  await call("idempotent", key, async (current) => {
    hasRun = true;
    for (const [participant, account] of Object.entries(accounts)) {
      const balance = Number((await current.read(participant, account)) ?? 0);
      await current.write(participant, account, String(balance + changes[participant]));
    }
    return key;
  });
  return hasRun;
}
