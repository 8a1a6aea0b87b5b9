/** The base of every error that Onceward raises. A method's own errors pass through untouched. */
export abstract class OncewardError extends Error {
  /** Stable across releases, unlike the message. */
  abstract readonly code: string;

  constructor(message: string, options?: { cause?: unknown }) {
    super(message, { cause: options?.cause });
    this.name = new.target.name;
  }
}

/** An annotation reached run time, so the transformer did not run. */
export class NotTransformedError extends OncewardError {
  readonly code = "NOT_TRANSFORMED";
}

/** The options, or a loaded method's use of them, are wrong. */
export class ConfigurationError extends OncewardError {
  readonly code = "CONFIGURATION";

  constructor(
    /** Every fault that was found, one sentence each. */
    readonly faults: readonly string[],
    options?: { cause?: unknown },
  ) {
    super(faults.length === 1 ? String(faults[0]) : `${faults.length} faults:\n- ${faults.join("\n- ")}`, options);
  }
}

/** A call came before `configure` resolved, or after `close`. The body did not run. */
export class NotConfiguredError extends OncewardError {
  readonly code = "NOT_CONFIGURED";
}

/** The call has no usable key. The body did not run. */
export class InvalidKeyError extends OncewardError {
  readonly code = "INVALID_KEY";
}

/** The `tenant` option or `withTenant` gave no usable tenant. The body did not run. */
export class InvalidTenantError extends OncewardError {
  readonly code = "INVALID_TENANT";
}

/** An argument cannot be used: it has no canonical form to hash, say, or names nothing that is configured. */
export class InvalidArgumentError extends OncewardError {
  readonly code = "INVALID_ARGUMENT";
}

/** A stated limit was passed. */
export class LimitExceededError extends OncewardError {
  readonly code = "LIMIT_EXCEEDED";
}

/** `currentOperation` was called outside a protected body. */
export class NoOperationError extends OncewardError {
  readonly code = "NO_OPERATION";
}

/** Another call with this key was still running after `waitTimeout`. Retry later, with the same key. */
export class InFlightError extends OncewardError {
  readonly code = "IN_FLIGHT";

  constructor(
    message: string,
    /** How long to wait before the retry. */
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

/** The database could not be reached, or had no connection to spare in time. */
export class StoreUnavailableError extends OncewardError {
  readonly code = "STORE_UNAVAILABLE";
}

/** The call already ran, but its result was not kept or cannot be read. The body does not run again. */
export class ReplayUnavailableError extends OncewardError {
  readonly code = "REPLAY_UNAVAILABLE";
}

/** The key was first used with other arguments. The body did not run. */
export class KeyConflictError extends OncewardError {
  readonly code = "KEY_CONFLICT";
}

/** An earlier call with this key may or may not have had its effect. The body does not run again by itself. */
export class OutcomeUnknownError extends OncewardError {
  readonly code = "OUTCOME_UNKNOWN";
}

/** Why `currentOperation().signal` aborted: another caller may now hold the key. */
export class LeaseLostError extends OncewardError {
  readonly code = "LEASE_LOST";
}

/** A transaction is missing or is the wrong one, or a statement would end or outlive it. */
export class TransactionBoundaryError extends OncewardError {
  readonly code = "TRANSACTION_BOUNDARY";
}

/** The transaction was used after its body had settled. Nothing was sent. */
export class TransactionClosedError extends OncewardError {
  readonly code = "TRANSACTION_CLOSED";
}

/** The transaction did not commit, although its body did not throw. `cause` says why. */
export class TransactionRolledBackError extends OncewardError {
  readonly code: string = "TRANSACTION_ROLLED_BACK";
}

/** The transaction outlasted its policy's `timeout`, and was rolled back. */
export class TransactionTimeoutError extends TransactionRolledBackError {
  override readonly code = "TRANSACTION_TIMEOUT";
}

/** The transaction may or may not have committed. This never frees a key. */
export class CommitUnknownError extends OncewardError {
  readonly code = "COMMIT_UNKNOWN";
  /** Under `@ResourceTransaction`: the id to ask `status` about. */
  readonly transactionId: string | undefined;

  constructor(message: string, options: { cause: unknown; transactionId?: string }) {
    super(message, options);
    this.transactionId = options.transactionId;
  }
}

/** A resource transaction waited for a lock past `lockTimeout`, or deadlocked. It is rolled back. */
export class LockTimeoutError extends OncewardError {
  readonly code = "LOCK_TIMEOUT";
}

/** The policy's `authorize` refused the action. */
export class NotAuthorizedError extends OncewardError {
  readonly code = "NOT_AUTHORIZED";
}
