import type { DeduplicationRecord } from "../../runtime/operations/reconciliation.js";
import { readDuration } from "../../runtime/support/read-duration.js";
import { messageOf } from "../../runtime/support/warn.js";
import { ExitCode } from "../exit-code.js";
import { type Columns, printRows } from "./output.js";
import { asTenant, type TargetFlags, withRuntime } from "./target.js";
import { unknownOutcomes } from "./unknown-outcomes.js";

const MAX_ERROR_WIDTH = 120;

interface UnknownFlags extends TargetFlags {
  readonly tenant?: string;
  readonly olderThan?: string;
}

interface Row extends Omit<DeduplicationRecord, "error"> {
  readonly namespace: string;
  readonly error: string | undefined;
}

const COLUMNS: Columns<Row> = {
  OPERATION: ({ operationId }) => operationId,
  STARTED: ({ startedAt }) => startedAt,
  NAMESPACE: ({ namespace }) => namespace,
  TENANT: ({ tenant }) => tenant,
  SCOPE: ({ scope }) => scope,
  KEY: ({ key }) => key,
  ERROR: ({ error }) => (error && error.length > MAX_ERROR_WIDTH ? `${error.slice(0, MAX_ERROR_WIDTH)}…` : error),
};

export function unknown(flags: UnknownFlags): Promise<void> {
  const { tenant, olderThan } = flags;
  // Here, so that a wrong one is refused even where there is nothing to list.
  readDuration("--older-than", olderThan, { allowZero: true });
  return withRuntime(flags, () =>
    asTenant(tenant, async () => {
      const rows: Row[] = [];
      for await (const { namespace, record } of unknownOutcomes({ allTenants: !tenant, olderThan })) {
        rows.push({ namespace, ...record, error: record.error && messageOf(record.error) });
      }
      rows.sort((left, right) => Number(left.startedAt) - Number(right.startedAt));
      printRows(flags, rows, COLUMNS, "No unknown outcomes.");
      if (rows.length > 0) process.exitCode = ExitCode.FoundFaults;
    }),
  );
}
