import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { OncewardOptions } from "onceward";
import { postgres } from "onceward/postgres";
import type { PoolConfig } from "pg";
import { Application } from "../chaos/application.js";
import { Journal } from "../chaos/journal.js";
import { type Answer, OPERATIONS, type Operation } from "../chaos/operations.js";
import { temporaryFolder } from "../stores/stores.js";

const application = new Application(new Journal(join(temporaryFolder(), "journal")));

export const NAMES = Object.keys(OPERATIONS) as Operation[];

/** The options of the chaos run's application, with time-outs that a busy machine cannot reach. */
export function patientOptions(urls: string[], pool: PoolConfig = {}, timeout = "PT2M"): OncewardOptions {
  const [home, away] = urls.map((connectionString) => postgres({ connectionString, ...pool }));
  return {
    ...application.options(home, away),
    idempotency: {},
    resourceTransactions: {
      default: { coordinator: home, participants: { home, away }, timeout, lockTimeout: "PT1M" },
    },
  };
}

/** Calls each annotated method at once. */
export function callEach(key: string = randomUUID(), workMs = 0): Promise<Answer[]> {
  return Promise.all(
    NAMES.map((operation, index) =>
      application.answer({ operation, tenant: operation, key: `${key}${index}`, workMs, throws: false }),
    ),
  );
}

/** Those of `answers` that are no result, by operation. */
export function errorsOf(answers: Answer[]): Record<string, string> {
  return Object.fromEntries(answers.flatMap(({ error }, index) => (error ? [[NAMES[index], error]] : [])));
}

/** The results that duplicates should get. */
export function replayable(answers: Answer[]): (string | undefined)[] {
  return answers.filter((_, index) => OPERATIONS[NAMES[index]].replays).map(({ token }) => token);
}
