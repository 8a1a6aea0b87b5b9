/** Runs each kind of statement under OpenTelemetry's pg instrumentation, and reports the spans. */
import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { PgInstrumentation } from "@opentelemetry/instrumentation-pg";
import { type ReadableSpan, TracerProvider } from "@opentelemetry/sdk-trace";
import { parent } from "../harness/worker.js";

const { settings, send } = parent();
const spans: ReadableSpan[] = [];
const done = async () => {};
const collector = { onStart: (span) => void spans.push(span), onEnd() {}, forceFlush: done, shutdown: done };
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors: [collector] }));
new PgInstrumentation({
  ...settings.instrumentation,
  responseHook: (span, { data }) => span.setAttribute("rows", JSON.stringify(data.rows) ?? "missing"),
});

async function main(): Promise<void> {
  // Only now, since the instrumentation patches pg as it loads.
  const values = await (await import("./each-statement.js")).sendEachStatement(settings.url);
  const reported = spans.map(({ name, attributes, status, events, ended }) => ({
    name,
    attributes,
    status,
    events,
    ended,
  }));
  await send("done", { values, spans: reported });
}

void main();
