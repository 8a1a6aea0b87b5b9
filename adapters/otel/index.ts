import { type MeterProvider, metrics, type TracerProvider, trace } from "@opentelemetry/api";
import { ConfigurationError } from "../../runtime/errors.js";
import { setTracing } from "../../runtime/lifecycle/tracing.js";
import { eventChannel, type OncewardEvent } from "../../runtime/records/events.js";
import { messageOf, warn } from "../../runtime/support/warn.js";
import { countEvents, observeBacklog } from "./metrics.js";
import { annotateSpan, tracingWith } from "./spans.js";

const { version } = require("onceward/package.json") as { version: string };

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

let active: Instrumentation | undefined;

/**
 * Reports a span for each call, and metrics, to OpenTelemetry. Call it once the SDK has started, before or after
 * `configure`.
 *
 * @example
 * sdk.start();
 * instrument();
 */
export function instrument({ tracerProvider, meterProvider }: InstrumentOptions = {}): Instrumentation {
  if (active) throw new ConfigurationError(["Onceward is already instrumented. Call stop() on the first result."]);
  const tracer = (tracerProvider ?? trace).getTracer("onceward", version);
  const meter = (meterProvider ?? metrics).getMeter("onceward", version);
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
  setTracing(tracingWith(tracer));

  const instrumentation: Instrumentation = {
    stop() {
      if (active !== instrumentation) return;
      active = undefined;
      setTracing(undefined);
      eventChannel.unsubscribe(report);
      stopObserving();
    },
  };
  active = instrumentation;
  return instrumentation;
}
