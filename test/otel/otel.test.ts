import { channel } from "node:diagnostics_channel";
import { context, metrics, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { Hono } from "hono";
import { ConfigurationError, Idempotent, JdbcTransaction, KeyConflictError, type Runtime, withTenant } from "onceward";
import { idempotent } from "onceward/hono";
import { type Instrumentation, instrument } from "onceward/otel";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { rejection, warningsDuring } from "../harness/expect.js";
import { Calls, heldBody } from "../records/calls.js";
import { behindProxies, freshUrls, type Proxies } from "../two-phase/databases.js";
import { BEFORE_DECISION, killAt } from "../two-phase/steps.js";
import { inTransaction, start, type Urls, writingBoth } from "../two-phase/transfers.js";

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

class Batch {
  @JdbcTransaction
  @Idempotent({ key: "#id" })
  async handle(id: string): Promise<void> {
    await this.line(id);
  }

  @Idempotent({ key: "#id", completion: "join-transaction" })
  async line(id: string): Promise<void> {
    assert.ok(id);
  }
}

const exporter = new InMemorySpanExporter();
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }));
const tracer = trace.getTracer("application");

let urls: Urls;
let proxies: Proxies;
let runtime: Runtime;
let reader: Reader;
let instrumentation: Instrumentation;

test.before(async () => {
  urls = await freshUrls();
  proxies = await behindProxies(urls);
  runtime = await start(proxies.urls, { http: { caller: "shared" }, idempotency: { defaultLease: "PT1M" } });
});
test.before.each(() => {
  exporter.reset();
  reader = new Reader();
  metrics.disable();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  instrumentation = instrument();
});
test.after.each(() => instrumentation.stop());
test.after(async () => {
  await runtime.close();
  await proxies.close();
});

const spans = () => exporter.getFinishedSpans();
const eventsOf = (span) => span.events.map(({ name, attributes }) => `${name} ${attributes["onceward.scope"]}`);

function inSpan<Result>(name: string, action: () => Promise<Result>): Promise<Result> {
  return tracer.startActiveSpan(name, (span) => action().finally(() => span.end()));
}

/** A metric's values, each under its attributes' values. */
async function points(name: string): Promise<Record<string, any>> {
  const { resourceMetrics, errors } = await reader.collect();
  assert.equal(errors, []);
  const metric = resourceMetrics.scopeMetrics[0]?.metrics.find(({ descriptor }) => descriptor.name === name);
  const entries = metric?.dataPoints.map(({ attributes, value }) => [Object.values(attributes).join(" "), value]);
  return Object.fromEntries(entries ?? []);
}

test("each call has a span under its caller's, which is active in the body", async () => {
  const calls = new Calls(() => inSpan("body", async () => "result"));
  await withTenant("acme", () =>
    inSpan("request", async () => [await calls.idempotent(calls.key), await calls.idempotent(calls.key)]),
  );

  const [body, first, duplicate, request] = spans();
  assert.equal([first.name, duplicate.name], ["Calls.idempotent", "Calls.idempotent"]);
  assert.equal(
    [body, first, duplicate].map((span) => span.parentSpanContext?.spanId),
    [first, request, request].map((span) => span.spanContext().spanId),
  );
  assert.match(String(first.attributes["onceward.key_digest"]), /^[\da-f]{8}$/);
  assert.equal(first.attributes, {
    "onceward.kind": "idempotent",
    "onceward.scope": "Calls.idempotent",
    "onceward.key_digest": first.attributes["onceward.key_digest"],
    "onceward.tenant": "acme",
    "onceward.claim": "acquired",
  });
  assert.equal(duplicate.attributes, { ...first.attributes, "onceward.claim": "replayed" });
  assert.equal(eventsOf(first), ["onceward.acquired Calls.idempotent", "onceward.executed Calls.idempotent"]);
  assert.equal([request.attributes, request.events], [{}, []]);
});

test("calls that share a batch or a claim keep their own spans", async () => {
  const calls = new Calls();
  await Promise.all(Array.from({ length: 40 }, (_, index) => calls.idempotent(`${calls.key}${index % 20}`)));
  const claims = spans().map(
    ({ attributes }) => `${attributes["onceward.key_digest"]} ${attributes["onceward.claim"]}`,
  );
  assert.is(new Set(claims).size, 40);
  for (const { attributes, events } of spans()) {
    assert.equal(
      events.map((event) => event.attributes?.["onceward.key_digest"]),
      Array(attributes["onceward.claim"] === "acquired" ? 2 : 1).fill(attributes["onceward.key_digest"]),
    );
  }
});

test("transactions and plain functions have spans too", async () => {
  await runtime.execute({ scope: "welcome-mail", key: 1 }, () => {});
  await runtime.transaction("default", () => {});
  await inTransaction(writingBoth("traced"));
  assert.equal(
    spans().map(({ name }) => name),
    ["welcome-mail", "transaction default", "TwoPhaseTransfers.plain"],
  );
});

test("a joined call ends in its caller's span, and leaves that span's attributes alone", async () => {
  await new Batch().handle("1");
  const [line, batch] = spans();
  assert.equal(eventsOf(line), ["onceward.acquired Batch.line"]);
  assert.ok(eventsOf(batch).includes("onceward.executed Batch.line"));
  assert.is(batch.attributes["onceward.scope"], "Batch.handle");
});

test("an HTTP route reports on the request's span", async () => {
  const app = new Hono().post("/", idempotent({ scope: "charges" }), (route) => route.text("done"));
  const post = async () => await app.request("/", { method: "POST", headers: { "Idempotency-Key": "k" } });
  await inSpan("POST /", post);
  await inSpan("POST /", post);
  assert.equal(spans().map(eventsOf), [
    ["onceward.acquired charges", "onceward.executed charges"],
    ["onceward.replayed charges"],
  ]);
  assert.equal(await points("onceward.calls"), { "http charges executed": 1, "http charges replayed": 1 });
});

test("an error marks the span and passes through, and no key is reported", async () => {
  const calls = new Calls();
  const thrown = new RangeError(`no order ${calls.key}`);
  await calls.deduplicated(calls.key, 1);
  await rejection(calls.deduplicated(calls.key, 2), KeyConflictError);
  calls.body = () => Promise.reject(thrown);
  assert.is(await rejection(calls.idempotent(calls.key)), thrown);

  assert.equal(
    spans().map(({ status, attributes }) => [status.code, attributes["error.type"]]),
    [
      [SpanStatusCode.UNSET, undefined],
      [SpanStatusCode.ERROR, "KEY_CONFLICT"],
      [SpanStatusCode.ERROR, "RangeError"],
    ],
  );
  const reported = spans().map(({ status, attributes, events }) => ({ status, attributes, events }));
  assert.not.match(JSON.stringify(reported), calls.key);
  assert.equal(await points("onceward.calls"), {
    "deduplicated Calls.deduplicated executed": 1,
    "deduplicated Calls.deduplicated conflict other-arguments": 1,
    "idempotent Calls.idempotent failed released": 1,
  });
});

test("waits and lost leases are measured", async () => {
  const held = heldBody();
  const options = { scope: "slow", key: 1, waitTimeout: "PT0.05S" };
  const first = runtime.execute(options, held.body);
  await held.started;
  await rejection(runtime.execute(options, held.body));
  await query(urls.store, "delete from onceward.records where scope = 'slow'");
  await warningsDuring(() => Promise.all([first, held.finish()]));

  const waits = await points("onceward.wait.duration");
  assert.equal(Object.keys(waits), ["idempotent slow acquired", "idempotent slow in-flight"]);
  assert.ok(waits["idempotent slow in-flight"].sum >= 0.05);
  assert.equal(await points("onceward.leases.lost"), { "idempotent slow": 1 });
});

test("the gauges follow what waits for an operator, whichever process left it", async () => {
  assert.equal(await points("onceward.outcomes.unknown"), { default: 0 });
  assert.equal(await points("onceward.transactions.in_doubt"), { default: 0 });

  const calls = new Calls(() => Promise.reject(new Error("timed out")));
  await rejection(calls.deduplicated(calls.key));
  await killAt(urls, BEFORE_DECISION, { tenant: "acme" });
  assert.equal(await points("onceward.outcomes.unknown"), { default: 1 });
  assert.equal(await points("onceward.transactions.in_doubt"), { default: 1 });

  const records = runtime.deduplication();
  await records.release(await records.status("Calls.deduplicated", calls.key));
  assert.equal(await points("onceward.outcomes.unknown"), { default: 0 });
});

test("a store that is down costs its gauge alone", async () => {
  await runtime.execute({ scope: "counted", key: 1 }, () => {});
  proxies.store.refuse();
  try {
    assert.equal(await points("onceward.outcomes.unknown"), {});
    assert.equal(await points("onceward.calls"), { "idempotent counted executed": 1 });
  } finally {
    proxies.store.restore();
  }
});

test("after stop nothing listens, and another provider can take over", async () => {
  assert.throws(
    () => instrument(),
    (error) => error instanceof ConfigurationError,
  );
  const stopped = instrumentation;
  stopped.stop();
  await runtime.execute({ scope: "unheard", key: 1 }, () => {});
  assert.is(channel("onceward:event").hasSubscribers, false);
  assert.equal([spans(), await points("onceward.calls"), await points("onceward.outcomes.unknown")], [[], {}, {}]);

  const own = new InMemorySpanExporter();
  reader = new Reader();
  instrumentation = instrument({
    tracerProvider: new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter: own })] }),
    meterProvider: new MeterProvider({ readers: [reader] }),
  });
  stopped.stop();
  await runtime.execute({ scope: "heard", key: 1 }, () => {});
  assert.equal([spans().length, own.getFinishedSpans().length], [0, 1]);
  assert.equal(await points("onceward.calls"), { "idempotent heard executed": 1 });
});

test.run();
