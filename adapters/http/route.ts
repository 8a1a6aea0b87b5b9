import { ConfigurationError } from "../../runtime/errors.js";
import { register } from "../../runtime/lifecycle/registry.js";
import { PLAN_FORMAT } from "../../runtime/plan/constants.js";
import type { EndpointPlan } from "../../runtime/plan/plan.js";
import { OptionReader } from "../../runtime/support/option-reader.js";
import { readTiming } from "../../runtime/support/read-timing.js";

/** What `idempotent` takes. Durations are ISO-8601, and default to those of `idempotency`. */
export interface RouteOptions {
  /** Keeps this route's keys apart from those of others. It is stored, so a new name forgets the old keys. */
  readonly scope: string;
  /** How long duplicates get the response. */
  readonly ttl?: string;
  /** How long after a crash the key stays taken, and how long a streamed response is held back. */
  readonly lease?: string;
  /** How long a duplicate waits for a running request. */
  readonly waitTimeout?: string;
}

const NO_CALLER =
  "is an idempotent HTTP route, but `http.caller` is not set. Add http: { caller: (request) => request.user.id } " +
  'to configure(), or caller: "shared" if all clients may see each other\'s responses.';

export function planRoute(options: RouteOptions): EndpointPlan {
  const reader = OptionReader.of("idempotent", options, ["scope", "ttl", "lease", "waitTimeout"]);
  const scope = reader.required("scope", reader.name);
  const timing = readTiming(reader);
  if (reader.faults.length > 0) throw new ConfigurationError(reader.faults);
  return registerRoute({ format: PLAN_FORMAT, name: JSON.stringify(scope), scope, ...timing });
}

export function registerRoute(plan: EndpointPlan): EndpointPlan {
  register(plan, plan.scope, ({ features }) => (features.http ? [] : [NO_CALLER]));
  return plan;
}
