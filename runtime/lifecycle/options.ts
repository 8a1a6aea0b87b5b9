import type { PayloadCodec } from "../codecs/payload-codec.js";
import type { TenantSource } from "../context/types.js";
import type { AuthorizationRequest, ErrorMatcher } from "../operations/settings.js";
import type { Database, Store } from "../operations/store.js";
import type { CompletionMode } from "../plan/plan.js";
import type { Listener } from "../records/event-types.js";
import type { Isolation, Nesting } from "../transactions/driver.js";

/** The options that the core reads. */
export interface CoreOptions {
  /** Where records are kept: `postgres(…)`, `embedded(…)`, or for tests `memory()`. */
  readonly store: Store;
  /** The database schema that Onceward owns. Default: `"onceward"`. */
  readonly schema?: string;
  /** False only verifies the schema, for a role with no DDL rights. Default: true, which creates or upgrades it. */
  readonly migrate?: boolean;
  /** Defaults for `@Idempotent`, `runtime.execute` and HTTP routes. */
  readonly idempotency?: IdempotencyOptions;
  /** Codecs by name, beside the built-in `"json"` and `"structured"`. */
  readonly codecs?: Readonly<Record<string, AnyCodec>>;
  /** `@Deduplicated` policies by name. `"default"` exists by itself. */
  readonly deduplication?: Readonly<Record<string, DeduplicationOptions>>;
  /** `@JdbcTransaction` policies by name. `"default"` exists by itself, on the store. */
  readonly transactions?: Readonly<Record<string, TransactionOptions>>;
  /** `@ResourceTransaction` policies by name. */
  readonly resourceTransactions?: Readonly<Record<string, ResourceTransactionOptions>>;
  /** Gives the tenant of each call. A call for which it gives nothing is refused. */
  readonly tenant?: TenantSource;
  /** Each gets an event for every step of a protected call, for logs and metrics. */
  readonly listeners?: readonly Listener[];
  /** A larger result is returned to its caller, but not kept for duplicates. Default: 4 MiB. */
  readonly maxResultBytes?: number;
  /** Seals stored results, errors and responses with AES-256-GCM. */
  readonly encryption?: EncryptionOptions;
}

/** A `PayloadCodec` for any one type. */
export type AnyCodec = Pick<PayloadCodec<never>, "encode"> & Pick<PayloadCodec<unknown>, "decode">;

/** The `idempotency` option: what applies where an annotation or a route is silent. Durations are ISO-8601. */
export interface IdempotencyOptions {
  /** How long duplicates get a result, from completion. Default: `"PT24H"`. */
  readonly defaultTtl?: string;
  /** How long after a crash a key stays taken. A heartbeat renews it while the body runs. Default: `"PT30S"`. */
  readonly defaultLease?: string;
  /** How long a duplicate waits for a running call. Default: `"PT10S"`. */
  readonly defaultWait?: string;
  /** Default: a method whose own `@JdbcTransaction` can write joins it; any other is autonomous. */
  readonly completionMode?: CompletionMode;
}

/** A `@Deduplicated` policy, under `deduplication` in the options. Durations are ISO-8601. */
export interface DeduplicationOptions {
  /** Part of each record's identity. Default: the policy's name, so set it to the old name when you rename one. */
  readonly namespace?: string;
  /** How results are stored: `"json"`, `"structured"` or a name under `codecs`. Default: `"structured"`. */
  readonly codec?: string;
  /** When to forget a finished call, after which its key runs again. Default: never. */
  readonly retention?: string;
  /** How long after a crash the outcome becomes unknown. Default: `idempotency.defaultLease`. */
  readonly lease?: string;
  /** How long a duplicate waits for a running call. Default: `idempotency.defaultWait`. */
  readonly waitTimeout?: string;
  /** `"transactional"` declares that the body only writes through its `@JdbcTransaction`. Default: `"external"`. */
  readonly effects?: "external" | "transactional";
  /** Errors that are the outcome: recorded, and replayed to duplicates. */
  readonly finalErrors?: readonly ErrorMatcher[];
  /** Errors which prove that nothing happened, and so free the key. */
  readonly retryableErrors?: readonly ErrorMatcher[];
}

/** A `@JdbcTransaction` policy, under `transactions` in the options. */
export interface TransactionOptions {
  /** Where the transaction runs: `postgres(…)` or `embedded(…)`. Default: the store. */
  readonly database?: Database;
  /** The isolation level. Default: the server's. */
  readonly isolation?: Isolation;
  /** True has the server refuse writes. */
  readonly readOnly?: boolean;
  /** When the transaction is rolled back, whatever it is waiting for. Default: `"PT5M"`. */
  readonly timeout?: string;
  /** How often to rerun the outermost body after a serialization failure or a deadlock. Default: 0. */
  readonly retries?: number;
  /** What to do inside an open transaction. Default: `"join"`. */
  readonly nesting?: Nesting;
}

/** A `@ResourceTransaction` policy, under `resourceTransactions` in the options. Durations are ISO-8601. */
export interface ResourceTransactionOptions {
  /** The database that keeps the decisions. */
  readonly coordinator: Database;
  /** The databases that a transaction may use, by name. Each needs `max_prepared_transactions` above 0. */
  readonly participants: Readonly<Record<string, Database>>;
  /** Bounds the body, and how long recovery waits for a missing decision. Default: `"PT30S"`. */
  readonly timeout?: string;
  /** Bounds each wait for a lock. Default: `"PT5S"`. */
  readonly lockTimeout?: string;
  /** Asked before each `status`, `listInDoubt` and `recover`. Anything but true refuses it. */
  readonly authorize?: (request: AuthorizationRequest) => boolean | Promise<boolean>;
}

/** The `encryption` option. To rotate, deploy the new key last in the list, and only then move it first. */
export interface EncryptionOptions {
  /** Keys of 32 bytes, or their base64 or hex. The first seals; any of them opens. */
  readonly keys: readonly (Uint8Array | string)[];
}
