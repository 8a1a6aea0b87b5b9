import { setTimeout as sleep } from "node:timers/promises";
import type { Test } from "uvu";
import { Cluster } from "../harness/cluster.js";
import { ReplicatedCluster } from "../harness/replicated-cluster.js";
import { freshUrls } from "../two-phase/databases.js";
import type { Trial } from "./trial.js";

const SETTINGS = { fsync: "off", max_connections: "600" };

export const ENDINGS = {
  "the standby is promoted": async (cluster: ReplicatedCluster) => {
    await cluster.promote();
    // Otherwise a statement that is tried again at once could carry what was lost over to the new primary.
    await sleep(1500);
    cluster.address.moveTo(cluster.primary.url);
  },
  "the link is restored": (cluster: ReplicatedCluster) => cluster.restoreLink(),
};

/**
 * Makes a test of each trial. They share one cut, which must outlast time-outs that cannot be shortened: each is held
 * at its step until all are there.
 */
export function testCut(
  test: Test,
  trials: Record<string, Trial>,
  whileCut: (cluster: ReplicatedCluster, trials: Trial[]) => Promise<void>,
  end: (cluster: ReplicatedCluster) => Promise<void>,
): void {
  const all = Object.values(trials);
  const verdicts = new Map<Trial, Promise<void>>();
  let cluster: ReplicatedCluster;
  let steady: Cluster;

  test.before(async () => {
    [cluster, steady] = await Promise.all([ReplicatedCluster.start(SETTINGS), Cluster.start({ settings: SETTINGS })]);
    const urls = await Promise.all([freshUrls(cluster.address.url), freshUrls(steady.url)]);
    // Two at a time, since a crowd of starting processes could run into a brief `query_timeout`.
    const unstarted = all.values();
    const startEach = async () => {
      for (const trial of unstarted) await trial.start(...urls);
    };
    await Promise.all([startEach(), startEach()]);
    // Recovery takes a whole `timeout` to reach its step, which the others cannot wait out.
    await Promise.all(all.filter(({ step }) => step.isOwnerFrozen).map((trial) => trial.reachStep()));
    await Promise.all(all.filter(({ step }) => !step.isOwnerFrozen).map((trial) => trial.reachStep()));

    cluster.cutLink();
    for (const trial of all) trial.passStep();
    await whileCut(cluster, all);
    await Promise.all(all.map((trial) => trial.noteWhatWasActedOn()));
    await end(cluster);
    for (const trial of all) verdicts.set(trial, trial.verify());
    await Promise.allSettled(verdicts.values());
  });
  test.after(async () => {
    await Promise.all(all.map((trial) => trial.stop()));
    await Promise.all([cluster.remove(), steady.remove()]);
  });
  for (const [name, trial] of Object.entries(trials)) test(name, () => verdicts.get(trial));
}
