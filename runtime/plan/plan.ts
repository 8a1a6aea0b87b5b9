import type { BUILT_IN_CODECS, COMPLETION_MODES } from "./constants.js";

/** Where a call's record is written: by itself, or in the open transaction. */
export type CompletionMode = (typeof COMPLETION_MODES)[number];

/** The codecs that need no entry under `codecs`. */
export type BuiltInCodecName = (typeof BUILT_IN_CODECS)[number];

/** Durations in milliseconds. One that is absent takes the configured default. */
export interface Timing {
  readonly ttl?: number;
  readonly lease?: number;
  readonly waitTimeout?: number;
}

export interface IdempotentPlan extends Timing {
  readonly scope: string;
  readonly completion?: CompletionMode;
  /** Absent on a `Promise<void>` method. */
  readonly codec?: string;
}

export interface DeduplicatedPlan {
  readonly scope: string;
  readonly policy: string;
  /** Position of the key among the call's arguments. */
  readonly keyIndex: number;
  /** Set on a `Promise<void>` method, whose result is not stored. */
  readonly returnsVoid?: true;
}

interface TransactionPlan {
  readonly policy: string;
}

export interface PlanHeader {
  readonly format: number;
  /** `<class name>.<method name>`, for messages. */
  readonly name: string;
  /** `<package name>/<file within it>`. Present only with a default scope, which no other origin may share. */
  readonly origin?: string;
}

/** All that one annotated method needs: the only data that passes from the transformer to the runtime. */
export interface MethodPlan extends PlanHeader {
  readonly idempotent?: IdempotentPlan;
  readonly deduplicated?: DeduplicatedPlan;
  readonly transaction?: TransactionPlan;
  readonly resourceTransaction?: TransactionPlan;
}

export type Annotations = Omit<MethodPlan, keyof PlanHeader>;

/** `@Idempotent` on a NestJS route. */
export interface EndpointPlan extends PlanHeader, Timing {
  readonly scope: string;
}

/** A compiled key expression. It passes each operand of `+` through `part`, which refuses what cannot be joined. */
export type KeyFunction = (part: <Value>(value: Value) => Value) => unknown;

/**
 * What a wrapper calls in place of the body. `input` is the key function under `@Idempotent`, the method's
 * `arguments` under `@Deduplicated`, and otherwise undefined. A transaction's `retries` may call `body` again.
 */
export type Invoke = <Result>(
  input: KeyFunction | ArrayLike<unknown> | undefined,
  body: () => Promise<Result>,
) => Promise<Result>;
