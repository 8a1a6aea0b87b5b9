import { bindMethod } from "../operations/bind-method.js";
import { execute } from "../operations/execute.js";
import { lookUp } from "../operations/look-up.js";
import { inspecting, purgeAll } from "../operations/maintenance.js";
import { Deduplication } from "../operations/reconciliation.js";
import { DEFAULT_POLICY } from "../plan/constants.js";
import type { Coordinator } from "../two-phase/coordinator.js";
import { traced } from "./admission.js";
import type { Runtime } from "./runtime.js";
import type { ActiveEnvironment } from "./types.js";

export function runtimeMethods(environment: ActiveEnvironment): Omit<Runtime, "close"> {
  const { admit, settings, coordinators } = environment;
  return {
    execute: (options, action) =>
      traced(String(options?.scope), () => admit(() => execute(environment, options, action))),

    transaction<Value>(policy: string, action: () => Value | PromiseLike<Value>) {
      const transaction = { policy: policy || DEFAULT_POLICY };
      const call = (): Promise<unknown> =>
        bindMethod(environment, { transaction })(undefined, async () => await action());
      return traced(`transaction ${transaction.policy}`, () => admit(call)) as Promise<Value>;
    },

    deduplication: (policy) => new Deduplication(environment, lookUp(settings, "deduplication", policy)),

    resourceTransactions(policy) {
      const { name } = lookUp(settings, "resourceTransactions", policy);
      return (coordinators.get(name) as Coordinator).operations(environment);
    },

    status: () => inspecting(environment, (inspection) => inspection.summarize()),

    purge: (options = {}) => purgeAll(environment, options),
  };
}
