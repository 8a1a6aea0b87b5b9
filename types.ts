import type { HttpOptions } from "./adapters/http/types.js";
import type { CoreOptions } from "./runtime/lifecycle/options.js";

export type { StoredResponse } from "./adapters/http/types.js";
export type { ManagedTransaction, ResourceContext } from "./adapters/postgres/managed-types.js";
export type * from "./runtime/annotations/attributes.js";
export type {
  CodecName,
  DeduplicationPolicyName,
  Register,
  ResourcePolicyName,
  TransactionPolicyName,
} from "./runtime/annotations/register.js";
export type { PayloadCodec } from "./runtime/codecs/payload-codec.js";
export type { Operation, TenantId } from "./runtime/context/types.js";
export type { Managed } from "./runtime/lifecycle/managed.js";
export type {
  DeduplicationOptions,
  EncryptionOptions,
  IdempotencyOptions,
  ResourceTransactionOptions,
  TransactionOptions,
} from "./runtime/lifecycle/options.js";
export type { Runtime } from "./runtime/lifecycle/runtime.js";
export type { ExecuteOptions, Execution } from "./runtime/operations/execute.js";
export type { PurgeOptions } from "./runtime/operations/maintenance.js";
export type { Deduplication, DeduplicationRecord, ListUnknownOptions } from "./runtime/operations/reconciliation.js";
export type { AuthorizationRequest, ErrorMatcher } from "./runtime/operations/settings.js";
export type { Database, Store } from "./runtime/operations/store.js";
export type { CompletionMode } from "./runtime/plan/plan.js";
export type { Listener, OncewardEvent } from "./runtime/records/event-types.js";
export type { ScopeStatus } from "./runtime/records/store.js";
export type {
  InDoubtTransaction,
  ResourceTransactions,
  TransactionStatus,
} from "./runtime/two-phase/resource-transactions.js";
export type { HttpOptions };

/** What `configure` takes. Every duration is ISO-8601, such as `"PT30S"`. */
export interface OncewardOptions extends CoreOptions {
  /** Needed once any HTTP route is idempotent. */
  readonly http?: HttpOptions;
}
