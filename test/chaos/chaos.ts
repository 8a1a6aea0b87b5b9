import { rmSync } from "node:fs";
import { join } from "node:path";
import { Cluster, scratchFolder } from "../harness/cluster.js";
import { eventually } from "../harness/expect.js";
import { check, type Violations } from "./check.js";
import { Dice } from "./dice.js";
import { createLedger, gatherEvidence } from "./evidence.js";
import { drawStrike, FAULTS, type Fault } from "./faults.js";
import { Instance } from "./instance.js";
import { Journal } from "./journal.js";
import type { Sabotage } from "./sabotage.js";
import { Traffic } from "./traffic.js";

interface ChaosSettings {
  /** Fixes the sequence of faults and of new calls. How they interleave is up to the machine. */
  readonly seed: string;
  /** The least number of calls. They go on until the last fault has healed. */
  readonly calls: number;
  readonly faults: number;
  readonly workers: number;
  /** Default: every kind. */
  readonly kinds?: readonly Fault[];
  readonly sabotages?: readonly Sabotage[];
  readonly onFault?: (fault: Fault, calls: number) => void;
}

interface ChaosReport {
  readonly calls: number;
  readonly keys: number;
  readonly faults: Record<string, number>;
  /** How the calls ended: `ran`, `replayed`, or an error's code. */
  readonly answers: Record<string, number>;
  /** The calls that ran to a result, by operation. */
  readonly runs: Record<string, number>;
  /** Results that were returned with a `failed` event. */
  readonly unrecorded: number;
  readonly violations: Violations;
}

/** Starts two clusters and the workers on loopback, sends calls through the faults, and checks what is left. */
export async function runChaos(settings: ChaosSettings): Promise<ChaosReport> {
  const folder = scratchFolder("onceward-chaos-");
  const journal = new Journal(join(folder, "journal"));
  const clusters = await Promise.all([Cluster.start(), Cluster.start()]);
  const urls = clusters.map(({ url }) => url);
  const instances: Instance[] = [];
  try {
    await createLedger(urls);
    const workerSettings = { journal: journal.file, sabotages: settings.sabotages ?? [] };
    while (instances.length < settings.workers) instances.push(await Instance.start(urls, workerSettings));
    const traffic = new Traffic(new Dice(`${settings.seed}/calls`), instances);
    const faults = await strike(settings, instances, clusters, traffic);
    await traffic.stop();

    const evidence = await gatherEvidence(urls, instances, traffic, journal);
    const { exchanges } = evidence;
    const runs = exchanges.filter(({ answer }) => answer.token && answer.token === answer.ran);
    return {
      calls: exchanges.length,
      keys: traffic.subjects.size,
      faults: tally(faults),
      answers: tally(exchanges.map(({ answer }) => answer.error ?? (answer.ran === answer.token ? "ran" : "replayed"))),
      runs: tally(runs.map(({ subject }) => subject.split("/")[0])),
      unrecorded: runs.filter(({ answer }) => evidence.unrecorded.has(answer.token as string)).length,
      violations: check(evidence),
    };
  } finally {
    await Promise.all(instances.map((instance) => instance.stop("SIGKILL")));
    await Promise.all(clusters.map((cluster) => cluster.remove()));
    rmSync(folder, { recursive: true });
  }
}

/** Spreads the faults evenly over the calls. Those with different victims overlap. */
async function strike(
  settings: ChaosSettings,
  instances: readonly Instance[],
  clusters: readonly Cluster[],
  { exchanges }: Traffic,
): Promise<Fault[]> {
  const dice = new Dice(`${settings.seed}/faults`);
  const healing = new Map<Instance | Cluster, Promise<void>>();
  const dealt: Fault[] = [];
  const reachShare = async (): Promise<void> => {
    const due = (settings.calls * (dealt.length + 1)) / (settings.faults + 1);
    // A minute with no answer at all fails the run.
    for (let seen = exchanges.length; seen < due; seen = exchanges.length) {
      await eventually(() => exchanges.length > seen);
    }
  };

  // Dealt like cards, so that a short run has every kind too.
  for (const deck: Fault[] = []; dealt.length < settings.faults; ) {
    if (deck.length === 0) deck.push(...(settings.kinds ?? (Object.keys(FAULTS) as Fault[])));
    const [fault] = deck.splice(dice.below(deck.length), 1);
    const drawn = drawStrike(dice, instances, clusters);
    const victim = fault === "crash-database" ? drawn.cluster : drawn.instance;
    await healing.get(victim);
    await reachShare();
    healing.set(victim, FAULTS[fault](drawn));
    dealt.push(fault);
    settings.onFault?.(fault, exchanges.length);
  }
  await Promise.all([...healing.values(), reachShare()]);
  return dealt;
}

function tally(names: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
