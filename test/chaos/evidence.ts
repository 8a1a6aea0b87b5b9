import { setTimeout as sleep } from "node:timers/promises";
import { query } from "../harness/database.js";
import { type Evidence, isSettled } from "./check.js";
import type { Instance } from "./instance.js";
import type { Journal } from "./journal.js";
import { nameOf, OPERATIONS, type Subject } from "./operations.js";
import type { Exchange, Traffic } from "./traffic.js";

const CALLERS = 16;
/** How long anything may take to settle once the faults have healed. */
const PATIENCE_MS = 30_000;

export async function createLedger(urls: readonly string[]): Promise<void> {
  for (const url of urls) await query(url, "create table debits (token text); create table credits (token text)");
}

/** Asks once more for every result, waits for recovery, closes the instances, and reads the databases. */
export async function gatherEvidence(
  urls: readonly string[],
  instances: readonly Instance[],
  traffic: Traffic,
  journal: Journal,
): Promise<Evidence> {
  const column = async (text: string): Promise<string[]> =>
    (await Promise.all(urls.map((url) => query(url, text)))).flat().map((row) => Object.values(row)[0]);

  const lastWords = await askAgain(instances, [...traffic.subjects.values()]);
  const stillPrepared = await patiently(
    () => column("select gid from pg_prepared_xacts"),
    (names) => names.length === 0,
  );
  await Promise.all(instances.map((instance) => instance.stop("SIGTERM")));
  const balances = await column("select value from onceward.resources");
  return {
    exchanges: traffic.exchanges,
    lastWords,
    debits: await column("select token from debits"),
    credits: await column("select token from credits"),
    effects: journal.tokens("effect"),
    unrecorded: new Set(journal.tokens("unrecorded")),
    balance: balances.reduce((sum, balance) => sum + Number(balance), 0),
    stillPrepared,
    crashes: instances.flatMap(({ crashes }) => crashes),
  };
}

async function askAgain(instances: readonly Instance[], subjects: readonly Subject[]): Promise<Exchange[]> {
  const lastWords: Exchange[] = [];
  const pending = subjects.filter(({ operation }) => OPERATIONS[operation].replays).values();
  const caller = async (_: unknown, index: number): Promise<void> => {
    for (const subject of pending) {
      const answer = await patiently(
        () => instances[index % instances.length].call({ ...subject, workMs: 0, throws: false }),
        (each) => isSettled(nameOf(subject), each),
      );
      lastWords.push({ subject: nameOf(subject), answer });
      // One is proof enough, and each takes the whole patience.
      if (!isSettled(nameOf(subject), answer)) return;
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
  return lastWords;
}

/** The first value that is settled, or else the last. */
async function patiently<Value>(read: () => Promise<Value>, isDone: (value: Value) => boolean): Promise<Value> {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(100)) {
    const value = await read();
    if (isDone(value) || performance.now() > deadline) return value;
  }
}
