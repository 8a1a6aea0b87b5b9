import type { Timing } from "../plan/plan.js";
import type { OptionReader } from "./option-reader.js";

export function readTiming(reader: OptionReader): Timing {
  const waitTimeout = reader.duration("waitTimeout", { allowZero: true });
  return { ttl: reader.duration("ttl"), lease: reader.duration("lease"), waitTimeout };
}
