import { diag, type Meter, type ObservableResult, ValueType } from "@opentelemetry/api";
import { processState } from "../../runtime/lifecycle/process-state.js";
import type { ActiveEnvironment } from "../../runtime/lifecycle/types.js";
import type { OncewardEvent } from "../../runtime/records/event-types.js";
import { endsWait, scopeAttributes } from "./spans.js";

const WAIT_BUCKETS_S = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

/** Gives the function that counts this process's events. */
export function countEvents(meter: Meter): (event: OncewardEvent) => void {
  const calls = meter.createCounter("onceward.calls", {
    description: "Protected calls, by how they ended",
    unit: "{call}",
    valueType: ValueType.INT,
  });
  const lostLeases = meter.createCounter("onceward.leases.lost", {
    description: "Runs that ended after their lease had been lost",
    unit: "{lease}",
    valueType: ValueType.INT,
  });
  const waits = meter.createHistogram("onceward.wait.duration", {
    description: "Time from the start of a call until it got its key, a replay or a refusal",
    unit: "s",
    advice: { explicitBucketBoundaries: WAIT_BUCKETS_S },
  });

  return (event) => {
    const { type, reason, elapsedMs } = event;
    const scope = scopeAttributes(event);
    if (endsWait(event)) waits.record(elapsedMs / 1000, { ...scope, "onceward.claim": type });
    if (type !== "acquired") {
      calls.add(1, { ...scope, "onceward.outcome": type, ...(reason && { "onceward.reason": reason }) });
    }
    if (reason === "lease-lost") lostLeases.add(1, scope);
  };
}

/** What waits for an operator is read from the databases, since an owner that died sent no event. Gives the undo. */
export function observeBacklog(meter: Meter): () => void {
  const stops = [
    observe(meter, "onceward.outcomes.unknown", "{call}", "@Deduplicated calls of unknown outcome", readUnknown),
    observe(meter, "onceward.transactions.in_doubt", "{transaction}", "Unfinished two-phase commits", readInDoubt),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

function observe(
  meter: Meter,
  name: string,
  unit: string,
  description: string,
  read: (environment: ActiveEnvironment, result: ObservableResult) => Promise<void>,
): () => void {
  const gauge = meter.createObservableGauge(name, { description, unit, valueType: ValueType.INT });
  const collect = async (result: ObservableResult): Promise<void> => {
    const environment = processState().active;
    if (environment?.phase !== "open") return;
    await environment.admit(() => read(environment, result)).catch((error) => diag.warn(`${name} is unread`, error));
  };
  gauge.addCallback(collect);
  return () => gauge.removeCallback(collect);
}

async function readUnknown({ store, settings }: ActiveEnvironment, result: ObservableResult): Promise<void> {
  const zeros = [...settings.deduplication.values()].map(({ namespace }) => [namespace, 0] as const);
  for (const [namespace, count] of new Map([...zeros, ...((await store.inspection?.countUnknown()) ?? [])])) {
    result.observe(count, { "onceward.namespace": namespace });
  }
}

async function readInDoubt(environment: ActiveEnvironment, result: ObservableResult): Promise<void> {
  const reads = [...environment.coordinators].map(async ([policy, coordinator]) => {
    const transactions = await coordinator.operations(environment).listInDoubt({ allTenants: true });
    result.observe(transactions.length, { "onceward.policy": policy });
  });
  // One policy's outage must not cut the others' reads short.
  await Promise.allSettled(reads);
  await Promise.all(reads);
}
