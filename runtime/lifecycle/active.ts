import { currentContext } from "../context/context.js";
import { NotConfiguredError } from "../errors.js";
import type { RecordEngine } from "../records/engine.js";
import type { Activity } from "../support/activity.js";
import type { Coordinator } from "../two-phase/coordinator.js";
import type { Settings } from "./settings.js";

/** All that a configured runtime's calls share. */
export interface Environment {
  readonly settings: Settings;
  readonly engine: RecordEngine;
  readonly coordinators: ReadonlyMap<string, Coordinator>;
  readonly activity: Activity;
  state: "open" | "closing" | "closed";
}

let active: Environment | undefined;

export function activate(environment: Environment | undefined): void {
  active = environment;
}

export function environmentOrUndefined(): Environment | undefined {
  return active;
}

export function activeEnvironment(): Environment {
  if (!active) throw notConfigured();
  return active;
}

/** Every call enters the runtime here, so that `close` can turn new ones away and wait for the rest. */
export async function admit<Result>(
  environment: Environment | undefined,
  action: (environment: Environment) => Promise<Result>,
): Promise<Result> {
  if (!environment) throw notConfigured();
  if (environment.state !== "open" && (environment.state === "closed" || !isInsideRunningCall())) {
    throw new NotConfiguredError(`This Onceward runtime is ${environment.state}, so the call is refused.`);
  }
  environment.activity.enter();
  try {
    return await action(environment);
  } finally {
    environment.activity.leave();
  }
}

function isInsideRunningCall(): boolean {
  const { call, frame, isCallback } = currentContext();
  return call !== undefined || frame !== undefined || isCallback === true;
}

function notConfigured(): NotConfiguredError {
  return new NotConfiguredError("Onceward is not configured. Await configure({ store }) before the first call.");
}
