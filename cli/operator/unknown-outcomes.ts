import type { Runtime } from "../../runtime/lifecycle/runtime.js";
import { lookUp } from "../../runtime/lifecycle/settings.js";
import {
  Deduplication,
  type DeduplicationRecord,
  type ListUnknownOptions,
} from "../../runtime/operations/reconciliation.js";
import { DEFAULT_POLICY } from "../../runtime/plan/plan.js";

export interface UnknownOutcome {
  readonly namespace: string;
  readonly record: DeduplicationRecord;
  /** Whether one of the runtime's policies has the namespace. */
  readonly hasPolicy: boolean;
  readonly records: Deduplication;
}

/** Lists every namespace's, so that an operator who lacks the policies, or has renamed one, misses nothing. */
export async function* unknownOutcomes(
  { environment }: Runtime,
  options: ListUnknownOptions,
  codec?: string,
): AsyncIterable<UnknownOutcome> {
  const { settings, engine } = environment;
  const policies = new Map([...settings.deduplication.values()].map((policy) => [policy.namespace, policy]));
  for (const namespace of (await engine.store.countUnknown()).keys()) {
    const policy = policies.get(namespace);
    const records = new Deduplication(environment, {
      // Where the retention is not known, keeping the record for good is what cannot cause a second run.
      ...(policy ?? { ...lookUp(settings, "deduplication", DEFAULT_POLICY), namespace, retention: null }),
      ...(codec && { codec: lookUp(settings, "codecs", codec) }),
    });
    for await (const record of records.listUnknown(options)) yield { namespace, record, hasPolicy: !!policy, records };
  }
}
