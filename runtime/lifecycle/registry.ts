import { ConfigurationError } from "../errors.js";
import { PLAN_FORMAT } from "../plan/constants.js";
import type { PlanHeader } from "../plan/plan.js";
import { processState } from "./process-state.js";
import type { Loaded, ProcessState } from "./types.js";

/** Notes a loaded method or route. If a runtime is configured, it is checked now, and otherwise by `configure`. */
export function register(plan: PlanHeader, scope: string | undefined, check: Loaded["check"]): void {
  if (plan.format !== PLAN_FORMAT) {
    throw new ConfigurationError([
      `${plan.name} was built for plan format ${plan.format}, but this onceward reads format ${PLAN_FORMAT}. ` +
        "Rebuild it with the version that is installed.",
    ]);
  }
  const { loaded, defaultScopeOrigins, inForce } = processState();
  if (scope && plan.origin && !defaultScopeOrigins.has(scope)) defaultScopeOrigins.set(scope, plan.origin);
  if (inForce) assertSound([{ plan, scope, check }], inForce);
  loaded.push({ plan, scope, check });
}

/** Throws every fault of `methods` at once, after those in `earlier`. */
export function assertSound(
  methods: Loaded[],
  against: Required<ProcessState>["inForce"],
  earlier: string[] = [],
): void {
  const faults = methods.flatMap(({ plan, scope, check }) => {
    const own = check(against.settings, against.store);
    const firstOrigin = scope && plan.origin ? processState().defaultScopeOrigins.get(scope) : undefined;
    if (firstOrigin && firstOrigin !== plan.origin) {
      own.push(
        `in ${plan.origin} has the same default scope as the method in ${firstOrigin}, so they would replay each ` +
          "other's results. Give one of them a `scope`.",
      );
    }
    return own.map((fault) => `${plan.name} ${fault}`);
  });
  if (earlier.length + faults.length > 0) throw new ConfigurationError([...earlier, ...new Set(faults)]);
}
