export * from "./annotations/index.js";
export type { PayloadCodec } from "./codecs/payload-codec.js";
export { configure } from "./configuration/configure.js";
export type {
  AuthorizationRequest,
  DeduplicationOptions,
  EncryptionOptions,
  ErrorMatcher,
  IdempotencyOptions,
  OncewardOptions,
  ResourceTransactionOptions,
  TransactionOptions,
} from "./configuration/options.js";
export type { Runtime } from "./configuration/runtime.js";
export { currentOperation, type Operation } from "./context/current-operation.js";
export { type TenantId, withTenant } from "./context/tenant.js";
export * from "./errors.js";
export * from "./http/index.js";
export type { ExecuteOptions, Execution } from "./methods/execute.js";
export type { Deduplication, DeduplicationRecord, ListUnknownOptions } from "./methods/reconciliation.js";
export type { CompletionMode } from "./plan/plan.js";
export type { Listener, OncewardEvent } from "./records/events.js";
export type { PurgeOptions } from "./records/purge.js";
export type { ScopeStatus, Store } from "./records/store.js";
export { afterCommit, afterRollback } from "./transactions/callbacks.js";
export type { Database } from "./transactions/database.js";
export { type Managed, managedClient, managedConnection } from "./transactions/managed-connection.js";
export {
  type ManagedTransaction,
  managedTransaction,
  type ResourceContext,
} from "./transactions/managed-transaction.js";
export type {
  InDoubtTransaction,
  ResourceTransactions,
  TransactionStatus,
} from "./transactions/two-phase/resource-transactions.js";
