export * from "./adapters/http/index.js";
export * from "./runtime/annotations/index.js";
export type { PayloadCodec } from "./runtime/codecs/payload-codec.js";
export { currentOperation, type Operation } from "./runtime/context/current-operation.js";
export { type TenantId, withTenant } from "./runtime/context/tenant.js";
export * from "./runtime/errors.js";
export { configure } from "./runtime/lifecycle/configure.js";
export type {
  AuthorizationRequest,
  DeduplicationOptions,
  EncryptionOptions,
  ErrorMatcher,
  IdempotencyOptions,
  OncewardOptions,
  ResourceTransactionOptions,
  TransactionOptions,
} from "./runtime/lifecycle/options.js";
export type { Runtime } from "./runtime/lifecycle/runtime.js";
export type { ExecuteOptions, Execution } from "./runtime/operations/execute.js";
export type { Deduplication, DeduplicationRecord, ListUnknownOptions } from "./runtime/operations/reconciliation.js";
export type { CompletionMode } from "./runtime/plan/plan.js";
export type { Listener, OncewardEvent } from "./runtime/records/events.js";
export type { PurgeOptions } from "./runtime/records/purge.js";
export type { ScopeStatus, Store } from "./runtime/records/store.js";
export { afterCommit, afterRollback } from "./runtime/transactions/callbacks.js";
export type { Database } from "./runtime/transactions/database.js";
export { type Managed, managedClient, managedConnection } from "./runtime/transactions/managed-connection.js";
export {
  type ManagedTransaction,
  managedTransaction,
  type ResourceContext,
} from "./runtime/transactions/managed-transaction.js";
export type {
  InDoubtTransaction,
  ResourceTransactions,
  TransactionStatus,
} from "./runtime/two-phase/resource-transactions.js";
