import type { Cluster } from "../../test/harness/cluster.js";

export interface Bench {
  /** The one PostgreSQL server, which flushes every commit. */
  readonly cluster: Cluster;
  readonly rounds: number;
  /** For the `released` suite: the folder of a build to race in place of the release. */
  readonly against?: string;
  /** For the `released` suite: picks rows by their labels. */
  readonly only?: RegExp;
}

export interface Chart {
  readonly title: string;
  readonly bars: Readonly<Record<string, number>>;
}

export interface Report {
  /** The first row is the heading. */
  readonly table: readonly (readonly unknown[])[];
  readonly charts?: readonly Chart[];
}

export type Suite = (bench: Bench) => Promise<Report>;

export function callersLabel(callers: number): string {
  return `${callers.toLocaleString("en")} ${callers === 1 ? "caller" : "callers"}`;
}

export const KIND_LABELS = { first: "First calls", replay: "Replays" } as const;
export const KINDS = ["first", "replay"] as const;
