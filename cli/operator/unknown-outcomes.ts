import { activeEnvironment } from "../../runtime/lifecycle/admission.js";
import { lookUp } from "../../runtime/operations/look-up.js";
import { inspecting } from "../../runtime/operations/maintenance.js";
import {
  Deduplication,
  type DeduplicationRecord,
  type ListUnknownOptions,
} from "../../runtime/operations/reconciliation.js";

export interface UnknownOutcome {
  readonly namespace: string;
  readonly record: DeduplicationRecord;
  /** Whether one of the runtime's policies has the namespace. */
  readonly hasPolicy: boolean;
  readonly records: Deduplication;
}

/** Lists every namespace's, so that an operator who lacks the policies, or has renamed one, misses nothing. */
export async function* unknownOutcomes(options: ListUnknownOptions, codec?: string): AsyncIterable<UnknownOutcome> {
  const environment = activeEnvironment();
  const { settings } = environment;
  const policies = new Map([...settings.deduplication.values()].map((policy) => [policy.namespace, policy]));
  const counts = await inspecting(environment, (inspection) => inspection.countUnknown());
  for (const namespace of counts.keys()) {
    const policy = policies.get(namespace);
    const records = new Deduplication(environment, {
      // Where the retention is not known, keeping the record for good is what cannot cause a second run.
      ...(policy ?? { ...lookUp(settings, "deduplication"), namespace, retention: null }),
      ...(codec && { codec: lookUp(settings, "codecs", codec) }),
    });
    for await (const record of records.listUnknown(options)) yield { namespace, record, hasPolicy: !!policy, records };
  }
}
