import type { CodecName } from "../annotations/register.js";
import { InvalidArgumentError } from "../errors.js";
import { COMPLETION_MODES } from "../plan/constants.js";
import type { CompletionMode, IdempotentPlan } from "../plan/plan.js";
import { OptionReader } from "../support/option-reader.js";
import { readTiming } from "../support/read-timing.js";
import { type BoundMethod, bindMethod } from "./bind-method.js";
import type { Environment } from "./environment.js";
import { idempotentProtection } from "./idempotent.js";
import type { Rules } from "./types.js";

const OPTIONS = ["scope", "key", "codec", "ttl", "lease", "waitTimeout", "completion"];
const MAX_BINDINGS = 1000;

const bindings = new WeakMap<Environment, Map<string, { readonly plan: IdempotentPlan; readonly call: BoundMethod }>>();

/** The attributes of `@Idempotent`, with the key itself in place of an expression. */
export interface ExecuteOptions {
  /** Keeps these keys apart from those of other operations. */
  readonly scope: string;
  /** Tells one call from another. A key that a client chooses must include the user. */
  readonly key: string | number | bigint;
  /** How the result is stored: `"json"`, `"structured"` or a name under `codecs`. Default: `"structured"`. */
  readonly codec?: CodecName;
  /** How long duplicates get the result, in ISO-8601. */
  readonly ttl?: string;
  /** How long after a crash the key stays taken, in ISO-8601. */
  readonly lease?: string;
  /** How long a duplicate waits for a running call, in ISO-8601. */
  readonly waitTimeout?: string;
  /** `"join-transaction"` writes the record in the open transaction; `"autonomous"` writes it by itself. */
  readonly completion?: CompletionMode;
}

/** What `runtime.execute` resolves to. */
export interface Execution<Value> {
  /** Whether this call ran the action, or got the result of an earlier one. */
  readonly outcome: "executed" | "replayed";
  /** The action's result, or on a replay a copy of the recorded one. */
  readonly value: Value;
}

export async function execute<Value>(
  environment: Environment,
  options: ExecuteOptions,
  action: () => Value | PromiseLike<Value>,
): Promise<Execution<Value>> {
  const reader = OptionReader.of("execute", options, OPTIONS);
  // Named one by one: V8 takes longer to add to a spread copy than this call takes in all.
  const { ttl, lease, waitTimeout } = readTiming(reader);
  const idempotent = {
    ttl,
    lease,
    waitTimeout,
    scope: reader.required("scope", reader.name),
    codec: reader.name("codec") ?? "structured",
    completion: reader.oneOf("completion", COMPLETION_MODES),
  };
  if (reader.faults.length > 0) throw new InvalidArgumentError(reader.faults.join(" "));

  const call = boundFor(environment, idempotent);
  let outcome: Execution<Value>["outcome"] = "replayed";
  const value = await call(
    () => options.key,
    async () => {
      outcome = "executed";
      return await action();
    },
  );
  return { outcome, value: value as Value };
}

/** A scope's calls nearly always have the same options, so they share what is looked up for them. */
function boundFor(environment: Environment, plan: IdempotentPlan): BoundMethod {
  let byScope = bindings.get(environment);
  if (!byScope || byScope.size > MAX_BINDINGS) {
    byScope = new Map();
    bindings.set(environment, byScope);
  }
  const known = byScope.get(plan.scope);
  if (known && hasSameOptions(known.plan, plan)) return known.call;
  const call = bind(environment, plan);
  byScope.set(plan.scope, { plan, call });
  return call;
}

function hasSameOptions(one: IdempotentPlan, other: IdempotentPlan): boolean {
  const hasSameTiming = one.ttl === other.ttl && one.lease === other.lease && one.waitTimeout === other.waitTimeout;
  return hasSameTiming && one.codec === other.codec && one.completion === other.completion;
}

function bind(environment: Environment, idempotent: IdempotentPlan): BoundMethod {
  const plan = { idempotent };
  const { rules, requestFor, isJoined } = idempotentProtection(environment, idempotent, plan);
  // A void method may have made the record, and then there is nothing to decode.
  const replay: Rules["replay"] = (request, record) =>
    record.payload?.length === 0 ? environment.records.replay(request, record) : rules.replay(request, record);
  return bindMethod(environment, plan, { rules: { ...rules, replay }, requestFor, isJoined });
}
