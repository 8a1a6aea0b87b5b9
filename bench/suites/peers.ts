import type { Entry } from "../harness/arena.js";
import type { Samples } from "../harness/samples.js";

/** An annotated method, the peers that keep their records in PostgreSQL, and hand-written SQL. */
export const ON_POSTGRES = {
  Onceward: { contender: "onceward#idempotent" },
  steadykey: { contender: "steadykey#idempotent" },
  DBOS: { contender: "dbos#idempotent" },
  "Hand-written": { contender: "hand-written#idempotent" },
} satisfies Record<string, Entry>;

type Figures = Record<keyof typeof ON_POSTGRES, Samples>;

export const PEER_HEADING = ["", ...Object.keys(ON_POSTGRES), "Over the faster peer", "Over hand-written"];

/** A row of calls per second. */
export function rateRow(label: string, figures: Figures): unknown[] {
  const { Onceward, steadykey, DBOS } = figures;
  const ratios = [steadykey.with(DBOS, Math.max), figures["Hand-written"]].map((other) => Onceward.over(other).times);
  return [label, ...Object.values(figures), ...ratios];
}

/** A row of milliseconds, where less is better. */
export function timeRow(label: string, figures: Figures): unknown[] {
  const { Onceward, steadykey, DBOS } = figures;
  const ratios = [steadykey.with(DBOS, Math.min), figures["Hand-written"]].map((other) => other.over(Onceward).times);
  return [label, ...Object.values(figures).map((samples) => `${samples} ms`), ...ratios];
}
