import type { Codec } from "../codecs/payload-codec.js";
import type { TenantSource } from "../context/types.js";
import type { CompletionMode, Timing } from "../plan/plan.js";
import type { Listener } from "../records/event-types.js";
import type { Keyring } from "../records/keyring.js";
import type { TransactionPolicy } from "../transactions/driver.js";
import type { Database, SchemaSettings, Store } from "./store.js";

/** The options, checked and with their defaults. Durations are in milliseconds. */
export interface Settings extends NamedSettings {
  readonly store: Store;
  readonly schema: SchemaSettings;
  readonly idempotency: Required<Timing> & { readonly completionMode: CompletionMode | undefined };
  readonly tenant: TenantSource | undefined;
  readonly listeners: readonly Listener[];
  readonly maxResultBytes: number;
  readonly keyring: Keyring | undefined;
  /** What each adapter's feature has read, by the name of its option. */
  readonly features: Readonly<Record<string, unknown>>;
}

export interface Named {
  readonly codecs: Codec;
  readonly deduplication: DeduplicationPolicy;
  readonly transactions: TransactionPolicy;
  readonly resourceTransactions: ResourcePolicy;
}

export type NamedSettings = { readonly [Section in keyof Named]: ReadonlyMap<string, Named[Section]> };

export interface DeduplicationPolicy {
  readonly namespace: string;
  readonly codec: Codec;
  readonly retention: number | null;
  readonly lease: number;
  readonly waitTimeout: number;
  readonly effects: "external" | "transactional";
  readonly finalErrors: readonly ErrorMatcher[];
  readonly retryableErrors: readonly ErrorMatcher[];
}

/** A class whose instances are thrown. */
export type ErrorClass = abstract new (...args: never[]) => object;

/** An error class, which matches its subclasses too, or a predicate. */
// biome-ignore lint/suspicious/noExplicitAny: as in a promise's catch, a predicate reads whatever fields it expects
export type ErrorMatcher = ErrorClass | ((error: any) => boolean);

export interface ResourcePolicy {
  readonly name: string;
  readonly coordinator: Database;
  readonly participants: ReadonlyMap<string, Database>;
  readonly timeout: number;
  readonly lockTimeout: number;
  readonly authorize: ((request: AuthorizationRequest) => boolean | Promise<boolean>) | undefined;
}

/** What a resource policy's `authorize` is asked to allow. */
export interface AuthorizationRequest {
  /** The method of `runtime.resourceTransactions(policy)` that was called. */
  readonly action: "status" | "listInDoubt" | "recover";
  /** The caller's tenant. */
  readonly tenant: string | undefined;
  /** Undefined for `listInDoubt`. */
  readonly transactionId: string | undefined;
  /** Set when `listInDoubt` asks for every tenant's transactions. */
  readonly allTenants?: true;
}
