import { performance } from "node:perf_hooks";
import { canonicalForm } from "../codecs/canonical-form.js";
import { currentTenant } from "../context/tenant.js";
import { InvalidArgumentError } from "../errors.js";
import type { Environment } from "../lifecycle/active.js";
import type { DeduplicationPolicy } from "../lifecycle/settings.js";
import type { DeduplicatedPlan } from "../plan/plan.js";
import type { RecordEngine } from "../records/engine.js";
import { identify } from "../records/identity.js";
import { RELEASED, type RecordRequest, type Settlement, type StoredRecord } from "../records/store.js";
import { digest } from "../support/digest.js";
import { messageOf } from "../support/warn.js";
import { Outcomes } from "./outcomes.js";
import { decodeError, encodeError, encodeErrorSummary, isListed } from "./recorded-error.js";

export function deduplicatedRequest(
  { settings }: Environment,
  { scope, keyIndex }: DeduplicatedPlan,
  policy: DeduplicationPolicy,
  args: ArrayLike<unknown>,
): RecordRequest {
  return {
    identity: identify("deduplicated", policy.namespace, currentTenant(settings.tenant), scope, args[keyIndex]),
    fingerprint: hashArguments(scope, Array.from(args), keyIndex),
    lease: policy.lease,
    ttl: policy.retention,
    waitTimeout: policy.waitTimeout,
    startedAt: performance.now(),
  };
}

function hashArguments(scope: string, args: unknown[], keyIndex: number): string {
  // An argument left out and one passed as undefined are the same call.
  const count = args.findLastIndex((argument) => argument !== undefined) + 1;
  let form = "";
  let index = 0;
  try {
    for (; index < count; index++) if (index !== keyIndex) form += canonicalForm(args[index]);
  } catch (cause) {
    const message = `Argument ${index + 1} of ${scope} cannot be compared with a retry's: ${messageOf(cause)}.`;
    throw new InvalidArgumentError(`${message} Pass its content as plain data.`, { cause });
  }
  return digest(form);
}

/** The rules of `@Deduplicated`: a key is freed only when it is certain that nothing happened. */
export class DeduplicatedOutcomes extends Outcomes {
  override readonly mayRerun: boolean;
  override readonly hasFinalErrors: boolean;
  readonly #policy: DeduplicationPolicy;

  constructor(engine: RecordEngine, policy: DeduplicationPolicy, returnsVoid: boolean) {
    super(engine, returnsVoid ? undefined : policy.codec, policy.effects === "transactional");
    this.#policy = policy;
    this.mayRerun = this.isJoined;
    this.hasFinalErrors = policy.finalErrors.length > 0;
  }

  override rejected(request: RecordRequest, error: unknown): Settlement {
    const { finalErrors, retryableErrors } = this.#policy;
    if (isListed(error, finalErrors)) {
      const payload = this.engine.payloads.packOrDrop(request.identity, () => encodeError(error, finalErrors));
      return { state: "failed", payload };
    }
    return isListed(error, retryableErrors) ? RELEASED : this.rolledBack(request, error);
  }

  override rolledBack(request: RecordRequest, cause: unknown): Settlement {
    return this.isJoined ? RELEASED : this.inDoubt(request, cause);
  }

  override inDoubt({ identity }: RecordRequest, cause: unknown): Settlement {
    return { state: "unknown", payload: this.engine.payloads.packOrDrop(identity, () => encodeErrorSummary(cause)) };
  }

  override replay(request: RecordRequest, record: StoredRecord): unknown {
    if (record.state !== "failed") return super.replay(request, record);
    throw this.engine.replay(request, record, (content) => decodeError(content, this.#policy.finalErrors));
  }
}
