import { runDetached } from "../context/context.js";
import { ConfigurationError } from "../errors.js";
import type { Settings } from "../operations/settings.js";
import { createEmitter } from "../records/events.js";
import { Payloads } from "../records/payloads.js";
import { startPurge } from "../records/purge.js";
import { Records } from "../records/records.js";
import { Activity } from "../support/activity.js";
import { lazy } from "../support/lazy.js";
import { processState } from "./process-state.js";
import { readSettings } from "./read-settings.js";
import { assertSound } from "./registry.js";
import type { Runtime } from "./runtime.js";
import type { ActiveEnvironment, Feature, Running } from "./types.js";

const twoPhase = (): typeof import("../two-phase/start.js") => require("../two-phase/start.js");
const bounding = (): typeof import("../records/memory-bounds.js") => require("../records/memory-bounds.js");
const closing = (): typeof import("./closing.js") => require("./closing.js");
const plainCalls = (): typeof import("./runtime-methods.js") => require("./runtime-methods.js");

/**
 * Starts a runtime. A passive one is for an operator: it changes only what it is asked to, so nothing runs in its
 * background, and it need not have the policies of the methods that are loaded.
 */
export async function open(
  options: unknown,
  features: readonly Feature[],
  { isPassive = false } = {},
): Promise<Runtime> {
  const state = processState();
  if (state.inForce) {
    throw new ConfigurationError(["A runtime is already active. Await its close() before configuring another."]);
  }
  const { settings, faults } = readSettings(options, features);
  const loaded = isPassive ? [] : state.loaded;
  assertSound(loaded, { settings }, faults);

  const activity = new Activity();
  const running: Running[] = [];
  async function stop(): Promise<void> {
    await Promise.all(running.map((each) => each.stop()));
    await Promise.allSettled([...databasesOf(settings)].map((each) => each.close()));
    state.active = state.inForce = undefined;
  }

  async function start(): Promise<ActiveEnvironment> {
    const store = await settings.store.openRecords(settings.schema);
    for (const { database } of settings.transactions.values()) await database.connect();
    state.inForce = { settings, store };
    assertSound(loaded, state.inForce);
    const coordinators =
      settings.resourceTransactions.size > 0 ? await twoPhase().openCoordinators(settings, store) : new Map();
    if (!isPassive) {
      for (const coordinator of coordinators.values()) running.push(await coordinator.startRecovery());
      if (store.purge) running.push(startPurge(store.purge.bind(store)));
      for (const { option, start } of features) {
        if (settings.features[option]) running.push(start(settings.features[option]));
      }
    }

    const bounds = store.writesAtOnce ? undefined : bounding().memoryBounds(activity, settings.maxResultBytes);
    const records = new Records(store, new Payloads(settings), createEmitter(settings.listeners), activity, bounds);
    running.push(records);
    const environment: ActiveEnvironment = { settings, store, records, coordinators, phase: "open", admit };
    async function admit<Result>(action: (environment: ActiveEnvironment) => Promise<Result>): Promise<Result> {
      activity.enter();
      try {
        const { phase } = environment;
        return await (phase === "open" ? action(environment) : closing().admitLate(phase, () => action(environment)));
      } finally {
        activity.leave();
      }
    }
    state.active = environment;
    return environment;
  }

  state.inForce = { settings };
  const environment = await runDetached(start).catch((error) => stop().then(() => Promise.reject(error)));
  const close = lazy(async () => {
    environment.phase = "closing";
    await activity.untilIdle();
    environment.phase = "closed";
    await stop();
  });
  const methods = lazy(() => plainCalls().runtimeMethods(environment));
  return {
    execute: (options, action) => methods().execute(options, action),
    transaction: (policy, action) => methods().transaction(policy, action),
    deduplication: (policy) => methods().deduplication(policy),
    resourceTransactions: (policy) => methods().resourceTransactions(policy),
    status: () => methods().status(),
    purge: (options) => methods().purge(options),
    close,
  };
}

function databasesOf({ store, transactions, resourceTransactions }: Settings): Set<{ close(): Promise<void> }> {
  return new Set([
    store,
    ...[...transactions.values()].map(({ database }) => database),
    ...[...resourceTransactions.values()].flatMap((policy) => [policy.coordinator, ...policy.participants.values()]),
  ]);
}
