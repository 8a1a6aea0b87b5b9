import type {
  AnyMethodDecorator,
  DeduplicatedAttributes,
  IdempotentAttributes,
  JdbcTransactionAttributes,
  ResourceTransactionAttributes,
} from "./attributes.js";
import type { RegisteredOptions } from "./register.js";
import { untransformed } from "./untransformed.js";

interface Branded<Name> {
  /** Exists in types alone. By it the transformer knows an annotation under any alias, and reads `Register`. */
  readonly "~onceward": { readonly name: Name; readonly options: RegisteredOptions };
}

export interface MethodAnnotation<Name, Attributes> extends AnyMethodDecorator, Branded<Name> {
  (attributes?: Attributes): AnyMethodDecorator;
}

export interface ParameterAnnotation<Name> extends ParameterDecorator, Branded<Name> {
  (): ParameterDecorator;
}

/**
 * Runs the method once for each key, and gives duplicates the recorded result. A body that throws frees the key. If the
 * process dies after a side effect, the body runs again once the lease ends: add `@JdbcTransaction` to make database
 * writes happen exactly once, or use `@Deduplicated` for at most once.
 *
 * On a NestJS route it protects the endpoint by the request's `Idempotency-Key` header.
 */
export const Idempotent = untransformed("Idempotent") as MethodAnnotation<"Idempotent", IdempotentAttributes>;

/**
 * Runs the method at most once for each {@link IdempotencyKey}. The same key with other arguments is a
 * `KeyConflictError`. After a crash or an unlisted error the outcome is unknown, and the body never runs again by
 * itself.
 */
export const Deduplicated = untransformed("Deduplicated") as MethodAnnotation<"Deduplicated", DeduplicatedAttributes>;

/**
 * Runs the method in one transaction on one connection: it commits when the body resolves, and rolls back when it
 * throws. Query through `managedConnection(policy).get()` or `managedClient(policy).get()`.
 */
export const JdbcTransaction = untransformed("JdbcTransaction") as MethodAnnotation<
  "JdbcTransaction",
  JdbcTransactionAttributes
>;

/**
 * Runs the method in one two-phase commit across the databases that the policy registers. Read and write through
 * `managedTransaction(policy).get()`.
 */
export const ResourceTransaction = untransformed("ResourceTransaction") as MethodAnnotation<
  "ResourceTransaction",
  ResourceTransactionAttributes
>;

/**
 * Marks the string parameter that identifies a `@Deduplicated` call, as its decorator or as its type. Pass the business
 * identity, which a caller still has after a lost reply: never a request id, a retry count or a queue receipt.
 */
export const IdempotencyKey = untransformed("IdempotencyKey") as ParameterAnnotation<"IdempotencyKey">;

/** Marks the key of a `@Deduplicated` method like the decorator does, for tools that allow no parameter decorators. */
export type IdempotencyKey = string;
