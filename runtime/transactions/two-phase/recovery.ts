import type { TransactionalRecords } from "../../records/store.js";
import type { Label } from "./label.js";
import { finishPrepared, listPrepared, type PreparedBranch } from "./prepared.js";
import type { Protocol } from "./resource-transaction.js";

/** What the participants hold prepared for this coordinator. */
export interface Survey {
  readonly branches: readonly PreparedBranch[];
  /** Why each participant that did not answer did not. */
  readonly unreached: ReadonlyMap<string, unknown>;
}

/** Something that waits for a transaction's decision: a prepared branch, or a staked record. */
interface Waiting extends Label {
  readonly isOverdue: boolean;
  finish(isCommitted: boolean): Promise<void>;
}

/** Finishes what owners have left. It only ever follows the decision, so any number of processes may run it at once. */
export class Recovery {
  readonly #protocol: Protocol;
  readonly #records: TransactionalRecords | undefined;

  constructor(protocol: Protocol, records: TransactionalRecords | undefined) {
    this.#protocol = protocol;
    this.#records = records;
  }

  async survey(): Promise<Survey> {
    const { policy, coordinatorId } = this.#protocol;
    const unreached = new Map<string, unknown>();
    const lists = [...policy.participants].map(([name, database]) =>
      listPrepared(coordinatorId, name, database).catch((error) => {
        unreached.set(name, error);
        return [];
      }),
    );
    return { branches: (await Promise.all(lists)).flat(), unreached };
  }

  /** One full round. It does all that it can before it throws, and says whether there is a backlog. */
  async run({ isStartUp }: { isStartUp: boolean }): Promise<boolean> {
    const { policy, policyTag, log } = this.#protocol;
    const surveyedAt = await log.clock();
    const { branches, unreached } = await this.survey();
    await this.finish(branches, { isStartUp });

    const reached = [...policy.participants.keys()].filter((name) => !unreached.has(name));
    const pending = branches.map(({ transactionId }) => transactionId);
    const hasBacklog = await log.tidy(policyTag, surveyedAt, reached, pending);
    for (const error of unreached.values()) throw error;
    return hasBacklog;
  }

  /** Applies the decisions to `branches` and to staked records, or to those of one transaction. */
  async finish(branches: readonly PreparedBranch[], scope: { isStartUp?: boolean; only?: string }): Promise<void> {
    const finishBranches = this.#follow(
      branches.map((branch) => ({
        ...branch,
        // Only one process opens an embedded database, so at start-up the owner is known to be gone.
        isOverdue: branch.age >= branch.timeout || (scope.isStartUp === true && branch.database.isSingleSession),
        finish: (isCommitted) => finishPrepared(branch.database, branch.name, isCommitted),
      })),
      scope.only,
    );
    // Records follow the branches, so that a replay does not run ahead of the writes. A failure in one stops neither.
    await finishBranches.finally(async () => await this.#follow(await this.#stakes(), scope.only));
  }

  async #stakes(): Promise<Waiting[]> {
    const records = this.#records;
    if (!records) return [];
    return (await records.listStakes(this.#protocol.coordinatorId)).map((stake) => ({
      ...stake,
      isOverdue: stake.age >= stake.timeout,
      finish: (isCommitted) => records.settleStake(stake.transactionId, isCommitted),
    }));
  }

  async #follow(all: readonly Waiting[], only: string | undefined): Promise<void> {
    const { log } = this.#protocol;
    const waiting = all.filter(({ transactionId }) => only === undefined || transactionId === only);
    const decisions = await log.read(waiting.map(({ transactionId }) => transactionId));
    const verdicts = new Map(decisions.map(({ transactionId, isCommitted }) => [transactionId, isCommitted]));
    for (const each of waiting) {
      if (!each.isOverdue || verdicts.has(each.transactionId)) continue;
      // The abort is recorded first. An owner that is merely slow then loses the race, or has just won it.
      verdicts.set(each.transactionId, await log.decide({ ...each, verdict: "presumed-abort", participants: [] }));
    }

    // One at a time, so that recovery leaves the runtime's few connections to live calls.
    const failures: unknown[] = [];
    for (const each of waiting) {
      const isCommitted = verdicts.get(each.transactionId);
      if (isCommitted !== undefined) await each.finish(isCommitted).catch((error) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }
}
