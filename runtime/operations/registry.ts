import { ConfigurationError } from "../errors.js";
import type { Settings } from "../lifecycle/settings.js";
import { PLAN_FORMAT, type PlanHeader } from "../plan/plan.js";

/** Lists what a method or route needs that `settings` lacks. Each fault completes a sentence about it. */
export type Check = (settings: Settings) => string[];

interface Loaded {
  readonly plan: PlanHeader;
  readonly scope: string | undefined;
  readonly check: Check;
}

const loaded: Loaded[] = [];
const defaultScopeOrigins = new Map<string, string>();
let settingsInForce: Settings | undefined;

/** Notes a loaded method or route. If a runtime is configured, it is checked now, and otherwise by `configure`. */
export function register(plan: PlanHeader, scope: string | undefined, check: Check): void {
  if (plan.format !== PLAN_FORMAT) {
    throw new ConfigurationError([
      `${plan.name} was built for plan format ${plan.format}, but this onceward reads format ${PLAN_FORMAT}. ` +
        "Rebuild it with the version that is installed.",
    ]);
  }
  const entry = { plan, scope, check };
  if (scope && plan.origin && !defaultScopeOrigins.has(scope)) defaultScopeOrigins.set(scope, plan.origin);
  const faults = settingsInForce ? faultsOf(entry, settingsInForce) : [];
  if (faults.length > 0) throw new ConfigurationError(faults);
  loaded.push(entry);
}

export function checkLoaded(settings: Settings): string[] {
  return [...new Set(loaded.flatMap((entry) => faultsOf(entry, settings)))];
}

export function checkLaterLoadsAgainst(settings: Settings | undefined): void {
  settingsInForce = settings;
}

function faultsOf({ plan, scope, check }: Loaded, settings: Settings): string[] {
  const faults = check(settings);
  const firstOrigin = scope && plan.origin ? defaultScopeOrigins.get(scope) : undefined;
  if (firstOrigin && firstOrigin !== plan.origin) {
    faults.push(
      `in ${plan.origin} has the same default scope as the method in ${firstOrigin}, so they would replay each ` +
        "other's results. Give one of them a `scope`.",
    );
  }
  return faults.map((fault) => `${plan.name} ${fault}`);
}
