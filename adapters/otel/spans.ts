import { type Attributes, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { OncewardError } from "../../runtime/errors.js";
import type { Tracing } from "../../runtime/lifecycle/types.js";
import type { OncewardEvent } from "../../runtime/records/event-types.js";

export function tracingWith(tracer: Tracer): Tracing {
  return (name, call) =>
    tracer.startActiveSpan(name, async (span) => {
      try {
        return await call();
      } catch (error) {
        // Only Onceward's own messages are known to hold no key and no secret.
        const own = error instanceof OncewardError ? error : undefined;
        span.setAttribute("error.type", own?.code ?? (error instanceof Error ? error.constructor.name : "_OTHER"));
        span.setStatus({ code: SpanStatusCode.ERROR, message: own?.message });
        throw error;
      } finally {
        span.end();
      }
    });
}

/** The attributes that have few enough values for a metric. */
export function scopeAttributes({ kind, scope }: OncewardEvent): Attributes {
  return { "onceward.kind": kind, "onceward.scope": scope };
}

/** Whether the event ends a call's wait for its key. The others end a run. */
export function endsWait({ type }: OncewardEvent): boolean {
  return type !== "executed" && type !== "failed";
}

/** Notes an event on the active span: the call's own, or for an HTTP route the request's. */
export function annotateSpan(event: OncewardEvent): void {
  const span = trace.getActiveSpan();
  if (!span?.isRecording()) return;
  const { type, keyDigest, tenant, reason } = event;
  const attributes = { ...scopeAttributes(event), "onceward.key_digest": keyDigest };
  span.addEvent(`onceward.${type}`, reason ? { ...attributes, "onceward.reason": reason } : attributes);
  // A run may end with its caller's transaction, and so in its caller's span, whose attributes are the caller's.
  if (endsWait(event)) span.setAttributes({ ...attributes, "onceward.tenant": tenant, "onceward.claim": type });
}
