/** When a key may run again after an attempt that may have had an effect. */
export type Guarantee = "at-least-once" | "at-most-once" | "until-a-commit";

/**
 * How a body ended. A `retryable-result` is an answer that invites a retry, such as HTTP's 503. A `final-error` is
 * recorded like a result, and a `retryable-error` proves that nothing happened.
 */
export type BodyEnding = "result" | "retryable-result" | "final-error" | "retryable-error" | "error";

/** What is known of a run. */
export interface Facts {
  readonly body: BodyEnding;
  /** Whether the key may have passed to another call, which also rolls back every later transaction of this one. */
  readonly isClaimLost: boolean;
  /** How many transactions that began inside the body have committed writes, or may have. */
  readonly innerCommits: number;
  /** Whether one of those ended with its outcome unknown. */
  readonly isInnerInDoubt: boolean;
}
