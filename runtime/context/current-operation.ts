import { NoOperationError } from "../errors.js";
import { currentContext } from "./context.js";

/** The protected call that is running. */
export interface Operation {
  /** A UUID derived from tenant, scope and key: the same on every retry, so it suits a provider's idempotency key. */
  readonly id: string;
  /** Aborts when the lease is lost, after which another caller may run the body. */
  readonly signal: AbortSignal;
}

/**
 * The innermost `@Idempotent` or `@Deduplicated` call, or idempotent HTTP request. Outside one it throws.
 *
 * @example
 * const { id, signal } = currentOperation();
 * await provider.charge(amount, { idempotencyKey: id, signal });
 */
export function currentOperation(): Operation {
  for (let call = currentContext().call; call; call = call.parent) {
    if (call.hold) return { id: call.hold.request.identity.id, signal: call.hold.signal };
  }
  throw new NoOperationError("currentOperation() was called outside an @Idempotent or @Deduplicated body.");
}
