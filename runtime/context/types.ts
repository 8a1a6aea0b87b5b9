/**
 * What surrounds the running code. Calls and frames do not point to those round them, and the lists here drop the ones
 * that have closed. So a job that starts the next one does not keep all the earlier ones alive.
 */
export interface Context {
  /** The tenant that `withTenant` has set. */
  readonly tenant: string | undefined;
  /** The innermost protected call, even if it has ended. */
  readonly operation: (Operation & Partial<Fence>) | undefined;
  /** The bodies that were running when this code was started, innermost first. */
  readonly calls: readonly Scope[];
  /** The transactions and savepoints, innermost first. */
  readonly frames: readonly Scope[];
  /** What an adapter has noted of the request that is being served. The core only passes it on. */
  readonly request: object | undefined;
  /** Set in `afterCommit` and `afterRollback` callbacks. */
  readonly isCallback: boolean;
  /** How many of the calls that led here were admitted after `close` had begun, and how many of those from a callback. */
  readonly inClose: { readonly calls: number; readonly callbacks: number };
}

/** What says whether a protected call may still commit anything. */
export interface Fence {
  /** Rejects if its key may be another call's by now. */
  confirm(): Promise<void> | undefined;
}

/** A call or a frame. Work that it leaves behind still sees it, as closed. */
export interface Scope {
  readonly isClosed: boolean;
}

/** The protected call that is running. */
export interface Operation {
  /** A UUID derived from tenant, scope and key: the same on every retry, so it suits a provider's idempotency key. */
  readonly id: string;
  /** Aborts when the lease is lost, after which another caller may run the body. */
  readonly signal: AbortSignal;
}

/** A tenant's id. A number stands for its decimal text. */
export type TenantId = string | number | bigint;

/** Gives the current call's tenant. It is read at each call, unless `withTenant` overrides it. */
export type TenantSource = () => TenantId | null | undefined;
