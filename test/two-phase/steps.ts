import { randomUUID } from "node:crypto";
import { Worker } from "../harness/worker.js";
import { behindProxies, type Proxies } from "./databases.js";
import type { Kind, Role, Urls } from "./transfers.js";

export const PREPARE = /prepare transaction/;
export const STAKE = /\.stake\(/;
export const DECIDE = /\.decide\(.*[{,]commit[,}]/s;
export const COMMIT = /commit prepared/;
export const COMPLETE = /\.complete\(/;

/** A point in the protocol: for each database, the message that is about to reach it, or that it has just run. */
export type Step = Partial<Record<Role, { before: RegExp } | { after: RegExp }>>;

export const BEFORE_DECISION: Step = { coordinator: { before: DECIDE } };
export const AFTER_DECISION: Step = { coordinator: { after: DECIDE } };

/** Resolves when the owner is at `step`. It hears no more from the step's databases until their proxies are restored. */
export async function reach(proxies: Proxies, step: Step): Promise<true> {
  const traps = Object.entries(step).map(async ([role, at]) => {
    const proxy = proxies[role as Role];
    await ("before" in at ? proxy.loseRequest(at.before) : proxy.loseReplyTo(at.after));
    proxy.refuse();
  });
  await Promise.all(traps);
  return true;
}

interface Staging {
  readonly kind?: Kind;
  readonly tenant?: string;
  /** Gives the transaction a timeout that soon passes. Otherwise recovery will not abort it while the tests run. */
  readonly isBrief?: boolean;
  /** The compiled owner.ts to run. Default: this build's. */
  readonly script?: string;
}

/** Runs a transfer in another process, and freezes that process at `step`. */
export async function pauseAt(places: Urls, step: Step, staging: Staging = {}) {
  const { kind = "plain", tenant, isBrief, script = require.resolve("./owner.js") } = staging;
  // On a busy machine a brief timeout can pass before the step, so the transfer is then staged again with a longer one.
  for (let timeout = isBrief ? 0.5 : 600; ; timeout *= 2) {
    const key = randomUUID();
    const proxies = await behindProxies(places);
    const settings = { places: proxies.urls, timeout, kind, key, tenant };
    const owner = new Worker(script, settings);
    const kill = async () => void (await Promise.all([owner.kill(), proxies.close()]));

    await owner.next("started");
    const deadline = performance.now() + timeout * 800;
    const ended = owner.next("ended");
    const id: string = await Promise.race([owner.next("written"), ended]);
    owner.send("go");
    const outcome = await Promise.race([reach(proxies, step), ended]);
    owner.pause();
    if (outcome === true && performance.now() < deadline) return { id, key, owner, proxies, ended, kill };

    await kill();
    if (timeout > 10) throw new Error(`The owner did not reach the step: ${JSON.stringify(outcome)}\n${owner.output}`);
  }
}

export async function killAt(places: Urls, step: Step, staging?: Staging): Promise<{ id: string; key: string }> {
  const { id, key, kill } = await pauseAt(places, step, staging);
  await kill();
  return { id, key };
}
