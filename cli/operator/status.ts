import type { ScopeStatus } from "../../runtime/records/store.js";
import { type Columns, printRows } from "./output.js";
import { type TargetFlags, withRuntime } from "./target.js";

const COLUMNS: Columns<ScopeStatus> = {
  SCOPE: ({ scope }) => scope,
  RUNNING: ({ running }) => running,
  COMPLETED: ({ completed }) => completed,
  FAILED: ({ failed }) => failed,
  UNKNOWN: ({ unknown }) => unknown,
  OLDEST: ({ oldest }) => oldest,
  BYTES: ({ bytes }) => bytes,
};

export function status(flags: TargetFlags): Promise<void> {
  return withRuntime(flags, async (runtime) => printRows(flags, await runtime.status(), COLUMNS, "No records."));
}
