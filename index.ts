import { httpFeature } from "./adapters/http/index.js";
import { open } from "./runtime/lifecycle/configure.js";
import type { OncewardOptions, Runtime } from "./types.js";

export { StoredResponseCodec } from "./adapters/http/index.js";
export { managedClient, managedConnection, managedTransaction } from "./adapters/postgres/managed.js";
export * from "./runtime/annotations/decorators.js";
export { currentOperation } from "./runtime/context/current-operation.js";
export { withTenant } from "./runtime/context/tenant.js";
export * from "./runtime/errors.js";
export * from "./runtime/transactions/callbacks.js";
export type * from "./types.js";

/**
 * Starts the runtime: checks the options and every loaded method against them, and creates or upgrades the schema.
 * One runtime is active at a time. On shutdown, stop your server and then await its `close()`.
 *
 * @example
 * const runtime = await configure({ store: postgres({ connectionString }) });
 */
export function configure(options: OncewardOptions): Promise<Runtime> {
  return open(options, [httpFeature]);
}
