import type { CodecName } from "../annotations/index.js";
import { InvalidArgumentError } from "../errors.js";
import type { Environment } from "../lifecycle/active.js";
import { OptionReader } from "../lifecycle/option-reader.js";
import { COMPLETION_MODES, type CompletionMode } from "../plan/plan.js";
import { bindMethod } from "./bind-method.js";

const OPTIONS = ["scope", "key", "codec", "ttl", "lease", "waitTimeout", "completion"];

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
  const { ttl, lease, waitTimeout } = reader.timing();
  const idempotent = {
    ttl,
    lease,
    waitTimeout,
    scope: reader.required("scope", reader.name),
    codec: reader.name("codec") ?? "structured",
    completion: reader.oneOf("completion", COMPLETION_MODES),
  };
  if (reader.faults.length > 0) throw new InvalidArgumentError(reader.faults.join(" "));

  let outcome: Execution<Value>["outcome"] = "replayed";
  const value = await bindMethod(environment, { idempotent })(
    () => options.key,
    async () => {
      outcome = "executed";
      return await action();
    },
  );
  return { outcome, value: value as Value };
}
