import { performance } from "node:perf_hooks";
import { currentTenant } from "../context/tenant.js";
import { InvalidKeyError } from "../errors.js";
import type { Environment } from "../lifecycle/active.js";
import { lookUp } from "../lifecycle/settings.js";
import type { IdempotentPlan, KeyFunction, Timing } from "../plan/plan.js";
import { type Identity, identify, typeFault } from "../records/identity.js";
import type { RecordRequest } from "../records/store.js";
import { Outcomes } from "./outcomes.js";

export function idempotentOutcomes(
  { engine, settings }: Environment,
  plan: IdempotentPlan,
  isJoined: boolean,
): Outcomes {
  return new Outcomes(engine, plan.codec === undefined ? undefined : lookUp(settings, "codecs", plan.codec), isJoined);
}

export function idempotentRequest(environment: Environment, plan: IdempotentPlan, key: unknown): RecordRequest {
  const tenant = currentTenant(environment.settings.tenant);
  return timedRequest(environment, plan, identify("idempotent", "", tenant, plan.scope, key), null);
}

/** A request with the durations of `timing`, or else those of `idempotency`. */
export function timedRequest(
  { settings: { idempotency } }: Environment,
  timing: Timing,
  identity: Identity,
  fingerprint: string | null,
): RecordRequest {
  return {
    identity,
    fingerprint,
    lease: timing.lease ?? idempotency.lease,
    ttl: timing.ttl ?? idempotency.ttl,
    waitTimeout: timing.waitTimeout ?? idempotency.waitTimeout,
    startedAt: performance.now(),
  };
}

/** Makes the function that evaluates a method's compiled key expression. */
export function keyEvaluator(scope: string): (key: KeyFunction) => unknown {
  function part<Value>(value: Value): Value {
    // Joined as text, "undefined" or "[object Object]" would give unrelated calls one key.
    const fault = typeof value === "boolean" ? undefined : typeFault(value);
    if (fault) throw new InvalidKeyError(`The key of ${scope} joins a part that ${fault}.`);
    return value;
  }

  return (key) => {
    try {
      return key(part);
    } catch (cause) {
      if (cause instanceof InvalidKeyError) throw cause;
      throw new InvalidKeyError(`The key of ${scope} could not be read from the arguments.`, { cause });
    }
  };
}
