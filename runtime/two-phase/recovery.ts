import type { DecisionLog } from "./driver.js";
import type { Label } from "./label.js";
import type { Protocol } from "./protocol.js";
import type { Site, Waiting } from "./site.js";

/** What waits for this coordinator's decisions. */
export interface Scan {
  /** Branches come before records, so that a replay does not run ahead of the writes. */
  readonly waiting: readonly Waiting[];
  /** Why each site that did not answer did not. */
  readonly unreached: ReadonlyMap<Site, unknown>;
}

/** Finishes what owners have left. It only ever follows the decision, so any number of processes may run it at once. */
export class Recovery {
  readonly #protocol: Protocol;
  readonly #sites: readonly Site[];

  constructor(protocol: Protocol) {
    this.#protocol = protocol;
    this.#sites = [...protocol.participants.values(), ...(protocol.store ? [protocol.store] : [])];
  }

  async scan(): Promise<Scan> {
    const unreached = new Map<Site, unknown>();
    const lists = this.#sites.map((site) =>
      site.list().catch((error) => {
        unreached.set(site, error);
        return [];
      }),
    );
    return { waiting: (await Promise.all(lists)).flat(), unreached };
  }

  /** One full round. It does all that it can before it throws, and says whether there is a backlog. */
  async run({ isStartUp }: { isStartUp: boolean }): Promise<boolean> {
    const { policyTag, log } = this.#protocol;
    // We PREPARE before we write the decision. So if a later scan finds no prepared transaction, it has committed.
    const scannedAt = await log.clock();
    const { waiting, unreached } = await this.scan();
    const failures = [...unreached.values()];
    await this.finish(waiting, isStartUp).catch((error) => failures.push(error));

    const reached = this.#sites.filter((site) => !unreached.has(site)).flatMap(({ tag }) => tag ?? []);
    const pending = waiting.map(({ transactionId }) => transactionId);
    const hasBacklog = await log.tidy(policyTag, scannedAt, reached, pending);
    if (failures.length > 0) throw failures[0];
    return hasBacklog;
  }

  /** Applies each one's decision, after recording an abort for those that have waited too long for one. */
  async finish(waiting: readonly Waiting[], isStartUp = false): Promise<void> {
    const { log, coordinator } = this.#protocol;
    const seen = await verdictsOf(log, waiting);
    const verdicts = new Map<string, boolean | undefined>();
    const failures: unknown[] = [];
    const note = (error: unknown): undefined => void failures.push(error);
    for (const each of waiting) {
      const { transactionId, site } = each;
      // Only one process opens an embedded database, so at start-up the owner is known to be gone.
      const isOrphan = isStartUp && (site.isExclusive || coordinator.isExclusive);
      const isDue = seen.has(transactionId) || each.age >= each.timeout || isOrphan;
      if (!isDue || verdicts.has(transactionId)) continue;
      // A decision that is there stands, and is made durable. Otherwise an owner that is merely slow loses this race.
      const proposal = { ...each, verdict: "presumed-abort", sites: [], mayBeDecided: true } as const;
      verdicts.set(transactionId, await log.decide(proposal).catch(note));
    }

    // One at a time, so that recovery leaves the runtime's few connections to live calls.
    for (const each of waiting) {
      const isCommitted = verdicts.get(each.transactionId);
      if (isCommitted !== undefined) await each.finish(isCommitted).catch(note);
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Whether each transaction is committed, by id. An undecided one is absent. */
export async function verdictsOf(
  log: DecisionLog,
  transactions: readonly Pick<Label, "transactionId">[],
): Promise<Map<string, boolean>> {
  const decisions = await log.read(transactions.map(({ transactionId }) => transactionId));
  return new Map(decisions.map(({ transactionId, isCommitted }) => [transactionId, isCommitted]));
}
