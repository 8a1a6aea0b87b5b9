import { runDetached } from "../context/context.js";
import { ConfigurationError } from "../errors.js";
import { checkLaterLoadsAgainst, checkLoaded } from "../operations/registry.js";
import { RecordEngine } from "../records/engine.js";
import { createEmitter } from "../records/events.js";
import { Keyring } from "../records/keyring.js";
import { Payloads } from "../records/payloads.js";
import { startPurge } from "../records/purge.js";
import type { RecordStore, Store } from "../records/store.js";
import { Activity } from "../support/activity.js";
import type { Coordinator } from "../two-phase/coordinator.js";
import { activate, type Environment } from "./active.js";
import type { OncewardOptions } from "./options.js";
import { readSettings } from "./read-settings.js";
import { Runtime } from "./runtime.js";
import type { Settings } from "./settings.js";

let isTaken = false;

/**
 * Starts the runtime: checks the options and every loaded method against them, and creates or upgrades the schema.
 * One runtime is active at a time.
 *
 * @example
 * const runtime = await configure({ store: postgres({ connectionString }) });
 * // On shutdown, once your server has stopped:
 * await runtime.close();
 */
export function configure(options: OncewardOptions): Promise<Runtime> {
  return open(options, { isPassive: false });
}

/**
 * A passive runtime is for an operator. It neither purges nor recovers by itself, so it changes only what it is asked
 * to, and it need not have the policies of the methods that are loaded.
 *
 * @internal
 */
export async function open(options: OncewardOptions, { isPassive }: { isPassive: boolean }): Promise<Runtime> {
  if (isTaken)
    throw new ConfigurationError(["A runtime is already active. Await its close() before configuring another."]);
  const { settings, faults } = readSettings(options);
  if (!isPassive) faults.push(...checkLoaded(settings));
  if (faults.length > 0) throw new ConfigurationError(faults);

  isTaken = true;
  checkLaterLoadsAgainst(settings);
  try {
    return await runDetached(() => start(settings, isPassive));
  } catch (error) {
    await release(settings);
    throw error;
  }
}

async function start(settings: Settings, isPassive: boolean): Promise<Runtime> {
  const store = await settings.store.openRecords(settings.schema);
  for (const { database } of settings.transactions.values()) await database.connect();
  const coordinators = await startCoordinators(settings, store, isPassive);

  const activity = new Activity();
  const payloads = new Payloads(
    settings.maxResultBytes,
    settings.encryptionKeys && new Keyring(settings.encryptionKeys),
  );
  const engine = new RecordEngine(store, payloads, createEmitter(settings.listeners), activity);
  const environment: Environment = { settings, engine, coordinators, activity, state: "open" };
  const jobs = isPassive ? [] : [startPurge(store), ...[...coordinators.values()].map((each) => each.startRecovery())];
  activate(environment);

  return new Runtime(environment, async () => {
    environment.state = "closing";
    await activity.untilIdle();
    environment.state = "closed";
    await Promise.all(jobs.map((job) => job.stop()));
    await release(settings);
  });
}

async function startCoordinators(
  settings: Settings,
  store: RecordStore,
  isPassive: boolean,
): Promise<Map<string, Coordinator>> {
  if (settings.resourceTransactions.size === 0) return new Map();
  // Two-phase commit loads only where a policy needs it. Jest runs no import(), hence require.
  const twoPhase: typeof import("../two-phase/start.js") = require("../two-phase/start.js");
  return await twoPhase.startCoordinators(settings, store, isPassive);
}

async function release({ store, transactions, resourceTransactions }: Settings): Promise<void> {
  const opened = new Set<Store>([
    store,
    ...[...transactions.values()].map(({ database }) => database),
    ...[...resourceTransactions.values()].flatMap((policy) => [policy.coordinator, ...policy.participants.values()]),
  ]);
  await Promise.allSettled([...opened].map((each) => each.close()));
  activate(undefined);
  checkLaterLoadsAgainst(undefined);
  isTaken = false;
}
