import { type MeterProvider, metrics, type TracerProvider, trace } from "@opentelemetry/api";
import { ConfigurationError } from "../../runtime/errors.js";
import { processState } from "../../runtime/lifecycle/process-state.js";
import type { OncewardEvent } from "../../runtime/records/event-types.js";
import { eventChannel } from "../../runtime/records/events.js";
import { VERSION } from "../../runtime/support/version.js";
import { messageOf, warn } from "../../runtime/support/warn.js";
import { countEvents, observeBacklog } from "./metrics.js";
import { annotateSpan, tracingWith } from "./spans.js";

/** Where `instrument` reports to. */
export interface InstrumentOptions {
  /** Default: the global one. */
  readonly tracerProvider?: TracerProvider;
  /** Default: the global one, which must be registered by now. */
  readonly meterProvider?: MeterProvider;
}

/** The reporting that `instrument` started. */
export interface Instrumentation {
  /** Ends the reporting. `instrument` may follow. */
  stop(): void;
}

/**
 * Reports a span for each call, and metrics, to OpenTelemetry. Call it once the SDK has started, before or after
 * `configure`.
 *
 * @example
 * sdk.start();
 * instrument();
 */
export function instrument({ tracerProvider, meterProvider }: InstrumentOptions = {}): Instrumentation {
  const state = processState();
  if (state.tracing)
    throw new ConfigurationError(["Onceward is already instrumented. Call stop() on the first result."]);
  const tracer = (tracerProvider ?? trace).getTracer("onceward", VERSION);
  const meter = (meterProvider ?? metrics).getMeter("onceward", VERSION);
  const count = countEvents(meter);
  const stopObserving = observeBacklog(meter);
  const report = (event: unknown): void => {
    try {
      annotateSpan(event as OncewardEvent);
      count(event as OncewardEvent);
    } catch (error) {
      // What a channel's subscriber throws would end the process.
      warn("ONCEWARD_LISTENER_FAILED", `OpenTelemetry threw on an event: ${messageOf(error)}`, error);
    }
  };
  eventChannel.subscribe(report);
  const tracing = tracingWith(tracer);
  state.tracing = tracing;

  return {
    stop() {
      if (state.tracing !== tracing) return;
      state.tracing = undefined;
      eventChannel.unsubscribe(report);
      stopObserving();
    },
  };
}
