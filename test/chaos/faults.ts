import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../harness/cluster.js";
import type { FaultProxy } from "../harness/proxy.js";
import type { Dice } from "./dice.js";
import type { Instance } from "./instance.js";
import { LEASE_MS } from "./operations.js";

/** The messages whose loss leaves the most in doubt. Any message at all matches the last. */
const HOME_MESSAGES = [
  /commit\0/,
  /claim/,
  /complete/,
  /decide/,
  /stake/,
  /prepare transaction/,
  /commit prepared/,
  /./,
];
const AWAY_MESSAGES = [/prepare transaction/, /commit prepared/, /./];
const LOSSES_PER_FAULT = 3;

/** All that one fault needs, drawn beforehand so that a seed gives the same faults however the run is timed. */
interface Strike {
  readonly instance: Instance;
  readonly cluster: Cluster;
  /** The instance's route to that cluster. */
  readonly route: FaultProxy;
  readonly messages: readonly RegExp[];
  /** From half a lease to two. */
  readonly durationMs: number;
}

async function during(ms: number, begin: () => unknown, end: () => unknown): Promise<void> {
  await begin();
  await sleep(ms);
  await end();
}

/** Each resolves once it has healed. */
export const FAULTS = {
  "kill-worker": ({ instance }) => instance.restart("SIGKILL"),
  "terminate-worker": ({ instance }) => instance.restart("SIGTERM"),
  "pause-worker": ({ instance, durationMs }) =>
    during(
      durationMs + LEASE_MS,
      () => instance.pause(),
      () => instance.resume(),
    ),
  "drop-connections": async ({ route }) => route.cut(),
  // Long enough, at times, for an owner to give up on its coordinator.
  "refuse-connections": ({ route, durationMs }) =>
    during(
      durationMs * 2.5,
      () => route.refuse(),
      () => route.restore(),
    ),
  "stall-network": ({ route, durationMs }) =>
    during(
      durationMs,
      () => route.hang(),
      () => route.restore(),
    ),
  "lose-replies": ({ route, messages }) => lose(messages.map((message) => route.loseReplyTo(message))),
  "lose-requests": ({ route, messages }) => lose(messages.map((message) => route.loseRequest(message))),
  "crash-database": ({ cluster, durationMs }) =>
    during(
      durationMs / 4,
      () => cluster.crash(),
      () => cluster.resume(),
    ),
} satisfies Record<string, (strike: Strike) => Promise<void>>;

export type Fault = keyof typeof FAULTS;

/** A trap whose message is slow to come stays set, and springs later. */
async function lose(traps: Promise<void>[]): Promise<void> {
  await Promise.race([Promise.all(traps), sleep(LEASE_MS)]);
}

export function drawStrike(dice: Dice, instances: readonly Instance[], clusters: readonly Cluster[]): Strike {
  const instance = dice.pick(instances);
  // The home database is the store and the coordinator too.
  const site = dice.pick([0, 0, 1]);
  return {
    instance,
    cluster: clusters[site],
    route: instance.routes[site],
    messages: Array.from({ length: LOSSES_PER_FAULT }, () => dice.pick(site === 0 ? HOME_MESSAGES : AWAY_MESSAGES)),
    durationMs: LEASE_MS / 2 + dice.below(LEASE_MS * 1.5),
  };
}
