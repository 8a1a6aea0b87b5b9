import { NotConfiguredError } from "../errors.js";
import type { Environment } from "../operations/environment.js";
import { processState } from "./process-state.js";
import type { ActiveEnvironment } from "./types.js";

export function activeEnvironment(): ActiveEnvironment {
  const { active } = processState();
  if (!active) throw notConfigured();
  return active;
}

export function admitToActive<Result>(action: (environment: Environment) => Promise<Result>): Promise<Result> {
  return processState().active?.admit(action) ?? Promise.reject(notConfigured());
}

/** Gives the call a span, where there is tracing. Events could not: it must be active while the body runs. */
export function traced<Result>(name: string, call: () => Promise<Result>): Promise<Result> {
  const { tracing } = processState();
  return tracing ? tracing(name, call) : call();
}

function notConfigured(): NotConfiguredError {
  return new NotConfiguredError("Onceward is not configured. Await configure({ store }) before the first call.");
}
