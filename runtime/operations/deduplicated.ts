import { performance } from "node:perf_hooks";
import { argumentsWalk, canonicalForm } from "../codecs/canonical-form.js";
import { currentTenant } from "../context/tenant.js";
import { InvalidArgumentError } from "../errors.js";
import type { DeduplicatedPlan } from "../plan/plan.js";
import { identify } from "../records/identity.js";
import type { RecordRequest } from "../records/store.js";
import { digest } from "../support/digest.js";
import { messageOf } from "../support/warn.js";
import type { Environment } from "./environment.js";
import { idempotentRules } from "./idempotent.js";
import { lookUp } from "./look-up.js";
import { decodeError, encodeError, encodeErrorSummary, isListed } from "./recorded-error.js";
import type { DeduplicationPolicy } from "./settings.js";
import { isTransient } from "./transient.js";
import type { Protection, Rules } from "./types.js";

export function deduplicatedProtection(environment: Environment, plan: DeduplicatedPlan): Protection {
  const { settings } = environment;
  const { scope, keyIndex } = plan;
  const policy = lookUp(settings, "deduplication", plan.policy);

  function requestFor(input: unknown): RecordRequest {
    const args = input as ArrayLike<unknown>;
    return {
      identity: identify("deduplicated", policy.namespace, currentTenant(settings.tenant), scope, args[keyIndex]),
      fingerprint: hashArguments(scope, Array.from(args), keyIndex),
      lease: policy.lease,
      ttl: policy.retention,
      waitTimeout: policy.waitTimeout,
      startedAt: performance.now(),
    };
  }

  return {
    rules: deduplicatedRules(environment, policy, plan),
    requestFor,
    isJoined: policy.effects === "transactional",
  };
}

/** A key is freed only when it is certain that nothing happened. Results are treated as under `@Idempotent`. */
function deduplicatedRules(
  environment: Environment,
  policy: DeduplicationPolicy,
  { returnsVoid }: DeduplicatedPlan,
): Rules {
  const { records } = environment;
  const { finalErrors, retryableErrors } = policy;
  const results = idempotentRules(records, returnsVoid ? undefined : policy.codec);
  return {
    // Transactional effects are undone together with their record, so running again is safe.
    guarantee: policy.effects === "transactional" ? "at-least-once" : "at-most-once",
    hasFinalErrors: finalErrors.length > 0,
    classify(ended) {
      if ("value" in ended) return "result";
      if (isListed(ended.error, finalErrors) && !isTransient(environment, ended.error)) return "final-error";
      return isListed(ended.error, retryableErrors) ? "retryable-error" : "error";
    },
    encode(request, ended) {
      if ("value" in ended) return results.encode(request, ended);
      return records.payloads.packOrDrop(request.identity, (maxBytes) =>
        encodeError(ended.error, finalErrors, maxBytes),
      );
    },
    explain: ({ identity }, cause) =>
      records.payloads.packOrDrop(identity, (maxBytes) => encodeErrorSummary(cause, maxBytes)),
    replay(request, record) {
      if (record.state !== "failed") return results.replay(request, record);
      throw records.replay(request, record, (content) => decodeError(content, finalErrors));
    },
  };
}

function hashArguments(scope: string, args: unknown[], keyIndex: number): string {
  // An argument left out and one passed as undefined are the same call.
  const count = args.findLastIndex((argument) => argument !== undefined) + 1;
  const walk = argumentsWalk();
  let form = "";
  let index = 0;
  try {
    for (; index < count; index++) if (index !== keyIndex) form += canonicalForm(args[index], walk);
  } catch (cause) {
    const message = `Argument ${index + 1} of ${scope} cannot be compared with a retry's: ${messageOf(cause)}.`;
    const advice = cause instanceof RangeError ? "Pass an id in its place." : "Pass its content as plain data.";
    throw new InvalidArgumentError(`${message} ${advice}`, { cause });
  }
  return digest(form);
}
