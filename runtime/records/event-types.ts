import type { RecordKind, RecordRequest } from "./store.js";

/** Why an acquired call has no result to replay. */
export type FailureReason = "released" | "final-error" | "outcome-unknown" | "lease-lost" | "not-recorded";

/** Why a duplicate was refused. */
export type ConflictReason = "other-arguments" | "outcome-unknown" | "replay-unavailable";

/** One step in a protected call. Every `acquired` is followed by exactly one `executed` or `failed`. */
export interface OncewardEvent {
  /** What happened. `acquired`: the body is about to run. `in-flight` and `conflict`: a duplicate was refused. */
  readonly type: "acquired" | "executed" | "replayed" | "in-flight" | "conflict" | "failed";
  /** The kind of protection that the call has. */
  readonly kind: RecordKind;
  /** The key space: by default `<class name>.<method name>`. */
  readonly scope: string;
  /** Undefined where there are no tenants. */
  readonly tenant: string | undefined;
  /** The start of the operation's id. The key itself is never shown. */
  readonly keyDigest: string;
  /** Time since the call began. On every type but `executed` and `failed`, that is how long it waited. */
  readonly elapsedMs: number;
  /** Set on `failed` and `conflict`. */
  readonly reason: FailureReason | ConflictReason | undefined;
}

/** Gets each event as it happens. It is not awaited, and what it throws becomes a process warning. */
export type Listener = (event: OncewardEvent) => unknown;

export type Emit = (type: OncewardEvent["type"], request: RecordRequest, reason?: OncewardEvent["reason"]) => void;
