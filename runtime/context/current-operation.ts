import { NoOperationError } from "../errors.js";
import { currentContext } from "./context.js";
import type { Operation } from "./types.js";

/**
 * The innermost `@Idempotent` or `@Deduplicated` call, or idempotent HTTP request. Outside one it throws.
 *
 * @example
 * const { id, signal } = currentOperation();
 * await provider.charge(amount, { idempotencyKey: id, signal });
 */
export function currentOperation(): Operation {
  const { operation } = currentContext();
  if (operation) return { id: operation.id, signal: operation.signal };
  throw new NoOperationError("currentOperation() was called outside an @Idempotent or @Deduplicated body.");
}
