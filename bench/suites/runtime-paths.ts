import type { Setup } from "../harness/contender.js";
import type { Load } from "../harness/loads.js";
import { callersLabel, KIND_LABELS, KINDS } from "../harness/suite.js";
import { BODY_SIZES, FRAMEWORKS } from "./http.js";

/** One of Onceward's contenders, and the loads that the other suites put on it. */
export interface RuntimePath {
  readonly name: string;
  readonly contender: string;
  readonly loads: readonly Load[];
  readonly setup?: Partial<Setup>;
  readonly processes?: number;
  /** The number of participant databases that it needs. */
  readonly participants?: number;
}

const firstCalls = (...counts: number[]): Load[] => counts.map((callers) => ({ kind: "first", callers }));
const bothKinds = (...counts: number[]): Load[] =>
  counts.flatMap((callers) => KINDS.map((kind) => ({ kind, callers })));

const IDEMPOTENT = "onceward#idempotent";

export const RUNTIME_PATHS: readonly RuntimePath[] = [
  {
    name: "@Idempotent",
    contender: IDEMPOTENT,
    loads: [
      ...bothKinds(1, 8, 64, 1000),
      { kind: "mixed", callers: 64, replayShare: 0.1 },
      { kind: "burst", callers: 64, bodyMs: 20 },
      { kind: "steady", perSecond: 1000 },
    ],
  },
  { name: "4 processes", contender: IDEMPOTENT, processes: 4, loads: bothKinds(16) },
  { name: "100 KB results", contender: IDEMPOTENT, setup: { bytes: 100_000 }, loads: bothKinds(8) },
  { name: "1 MB results", contender: IDEMPOTENT, setup: { bytes: 1_000_000 }, loads: bothKinds(8) },
  { name: "runtime.execute", contender: "onceward#plainFunction", loads: bothKinds(64) },
  { name: "In memory", contender: "onceward#inMemory", loads: bothKinds(1) },
  { name: "@Deduplicated", contender: "onceward#deduplicated", loads: bothKinds(1, 64) },
  ...[1, 10, 100, 1000].map((kilobytes) => ({
    name: `Hashing ${kilobytes} KB`,
    contender: "onceward#deduplicated",
    setup: { argumentBytes: kilobytes * 1000, isInMemory: true },
    loads: firstCalls(1),
  })),
  { name: "@JdbcTransaction", contender: "onceward-transactions#transaction", loads: firstCalls(1, 64) },
  { name: "Joined", contender: "onceward-transactions#joined", loads: bothKinds(1, 64) },
  { name: "Two-phase", contender: "onceward-two-phase#transfer", participants: 2, loads: firstCalls(1, 32) },
  ...Object.entries(BODY_SIZES).flatMap(([size, bytes]) =>
    Object.entries(FRAMEWORKS).map(([name, framework]) => ({
      name: `HTTP ${name}, ${size}`,
      contender: "http/client#client",
      setup: { protection: "onceward", framework, bytes },
      loads: bothKinds(64),
    })),
  ),
];

export function labelOf({ name }: RuntimePath, load: Load): string {
  if (load.kind === "steady") return `${name}, p99 at ${load.perSecond} a second`;
  const kind = load.kind === "mixed" || load.kind === "burst" ? load.kind : KIND_LABELS[load.kind].toLowerCase();
  return `${name}, ${kind}, ${callersLabel(load.callers)}`;
}
