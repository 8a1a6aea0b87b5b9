import type { CompletionMode } from "../plan/plan.js";
import type { CodecName, DeduplicationPolicyName, ResourcePolicyName, TransactionPolicyName } from "./register.js";

/** Each value is a build-time constant: a literal, a `const` or an enum member. `""` means the default. */
export interface IdempotentAttributes {
  /**
   * An expression over the parameters that gives the call's identity. The other arguments are not compared, so a key
   * that a client chooses must include the user. Required on a method; an HTTP endpoint takes its key from the request.
   *
   * @example "#command.userId + ':' + #command.id"
   */
  readonly key?: string;
  /**
   * The key space, up to 128 characters. When you rename the class or the method, set this to the old name, or old
   * keys will run again.
   *
   * @default "<class name>.<method name>"
   */
  readonly scope?: string;
  /**
   * How long after completion duplicates get the recorded result, in ISO-8601.
   *
   * @default idempotency.defaultTtl, or "PT24H"
   */
  readonly ttl?: string;
  /**
   * How long the key stays taken once its owner stops renewing it, in ISO-8601. A live body may run for longer.
   *
   * @default idempotency.defaultLease, or "PT30S"
   */
  readonly lease?: string;
  /**
   * How long a duplicate waits for a running call before it throws `InFlightError`, in ISO-8601. `"PT0S"`: not at all.
   *
   * @default idempotency.defaultWait, or "PT10S"
   */
  readonly waitTimeout?: string;
  /**
   * `"join-transaction"` writes the record in the open transaction, so a crash leaves both the record and the writes,
   * or neither. `"autonomous"` writes it by itself. Not for HTTP endpoints.
   *
   * @default idempotency.completionMode; else joined if the method has a `@JdbcTransaction` that can write
   */
  readonly completion?: CompletionMode | "";
  /**
   * How the result is stored: `"json"`, `"structured"` (which also keeps `Date`, `bigint`, `Map`, `Set` and bytes) or a
   * name under `codecs`. Required when the method returns a value. Not for `Promise<void>` methods or HTTP endpoints.
   */
  readonly codec?: CodecName | "";
}

/** Each value is a build-time constant: a literal, a `const` or an enum member. `""` means the default. */
export interface DeduplicatedAttributes {
  /**
   * A name under `deduplication` in the options.
   *
   * @default "default"
   */
  readonly policy?: DeduplicationPolicyName | "";
  /**
   * The key space, up to 128 characters. When you rename the class or the method, set this to the old name, or old
   * keys will run again.
   *
   * @default "<class name>.<method name>"
   */
  readonly scope?: string;
}

/** What `@JdbcTransaction` takes. Isolation, timeout and nesting belong to the policy. */
export interface JdbcTransactionAttributes {
  /**
   * A name under `transactions` in the options, as a build-time constant.
   *
   * @default "default", which is on the store's database
   */
  readonly policy?: TransactionPolicyName | "";
}

/** What `@ResourceTransaction` takes. The databases and timeouts belong to the policy. */
export interface ResourceTransactionAttributes {
  /**
   * A name under `resourceTransactions` in the options, as a build-time constant.
   *
   * @default "default"
   */
  readonly policy?: ResourcePolicyName | "";
}

/** Fits standard and experimental decorators alike. */
export interface AnyMethodDecorator {
  (method: unknown, context: { readonly kind: "method" }): void;
  (target: object, name: string | symbol, descriptor: PropertyDescriptor): void;
}
