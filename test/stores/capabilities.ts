import type { Records } from "./contract.js";

export interface Capabilities {
  readonly purge: (limit: number) => Promise<number>;
  readonly inspection: NonNullable<Records["inspection"]>;
}

/** The one way to what a store offers beyond `claim`, `renew` and `settle`. */
export function capabilitiesOf(records: Records): Partial<Capabilities> {
  return { purge: records.purge?.bind(records), inspection: records.inspection };
}
