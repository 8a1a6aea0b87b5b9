import { performance } from "node:perf_hooks";
import type { Codec } from "../codecs/payload-codec.js";
import { currentTenant } from "../context/tenant.js";
import { InvalidKeyError } from "../errors.js";
import type { Annotations, IdempotentPlan, KeyFunction, Timing } from "../plan/plan.js";
import { identify } from "../records/identity.js";
import { VOID_PAYLOAD } from "../records/payloads.js";
import type { Records } from "../records/records.js";
import type { Identity, RecordRequest } from "../records/store.js";
import { typeFault } from "../support/names.js";
import type { Environment } from "./environment.js";
import { lookUp } from "./look-up.js";
import type { Settings } from "./settings.js";
import type { Protection, Rules } from "./types.js";

export function idempotentProtection(environment: Environment, own: IdempotentPlan, plan: Annotations): Protection {
  const { records, settings } = environment;
  const { scope, codec } = own;

  function part<Value>(value: Value): Value {
    // Joined as text, "undefined" or "[object Object]" would give unrelated calls one key.
    const fault = typeof value === "boolean" ? undefined : typeFault(value);
    if (fault) throw new InvalidKeyError(`The key of ${scope} joins a part that ${fault}.`);
    return value;
  }

  function requestFor(keyFunction: unknown): RecordRequest {
    let key: unknown;
    try {
      key = (keyFunction as KeyFunction)(part);
    } catch (cause) {
      if (cause instanceof InvalidKeyError) throw cause;
      throw new InvalidKeyError(`The key of ${scope} could not be read from the arguments.`, { cause });
    }
    return timedRequest(settings, own, identify("idempotent", "", currentTenant(settings.tenant), scope, key), null);
  }

  const rules = idempotentRules(records, codec === undefined ? undefined : lookUp(settings, "codecs", codec));
  return { rules, requestFor, isJoined: isJoined(environment, own, plan) };
}

/** A result is recorded, and any error frees the key. A void method has no codec. */
export function idempotentRules(records: Records, codec: Codec | undefined): Rules {
  return {
    guarantee: "at-least-once",
    classify: (ended) => ("value" in ended ? "result" : "error"),
    encode: ({ identity }, ended) =>
      codec && "value" in ended
        ? records.payloads.packOrDrop(identity, (maxBytes) => codec.encode(ended.value, maxBytes))
        : VOID_PAYLOAD,
    replay: (request, record) => records.replay(request, record, codec?.decode),
  };
}

/** A request with the durations of `timing`, or else those of `idempotency`. */
export function timedRequest(
  { idempotency }: Settings,
  { lease = idempotency.lease, ttl = idempotency.ttl, waitTimeout = idempotency.waitTimeout }: Timing,
  identity: Identity,
  fingerprint: string | null,
): RecordRequest {
  return { identity, fingerprint, lease, ttl, waitTimeout, startedAt: performance.now() };
}

function isJoined({ settings }: Environment, { completion }: IdempotentPlan, plan: Annotations): boolean {
  // Under two-phase commit the record follows the decision instead.
  if (plan.resourceTransaction) return false;
  const mode = completion ?? settings.idempotency.completionMode;
  if (mode) return mode === "join-transaction";
  // `configure` has refused a transaction that can write, and that the record could not join.
  return plan.transaction !== undefined && !lookUp(settings, "transactions", plan.transaction.policy).readOnly;
}
