import { printResult } from "./output.js";
import { type TargetFlags, withRuntime } from "./target.js";

const PROGRESS_INTERVAL_MS = 1000;

export function purge(flags: TargetFlags): Promise<void> {
  let nextReportAt = 0;
  const onProgress = (purged: number): void => {
    if (performance.now() < nextReportAt) return;
    nextReportAt = performance.now() + PROGRESS_INTERVAL_MS;
    console.error(`${purged.toLocaleString("en")} so far`);
  };
  return withRuntime(flags, async (runtime) => {
    const purged = await runtime.purge({ onProgress });
    printResult(flags, { purged }, `Expired records purged: ${purged.toLocaleString("en")}`);
  });
}
