import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import { CommitUnknownError } from "../errors.js";
import { Lease } from "../records/lease.js";
import { ignore } from "../support/deferred.js";
import { backoff, sleep } from "../support/time.js";
import { messageOf, warn } from "../support/warn.js";
import type { Database } from "../transactions/database.js";
import { Transaction } from "../transactions/transaction.js";
import { Branch } from "./branch.js";
import type { Proposal } from "./decision-log.js";
import { type Label, preparedName, tenantTag } from "./label.js";
import type { Protocol } from "./protocol.js";

/** How long to keep asking a coordinator that does not answer. The participants hold their locks meanwhile. */
const DECISION_PATIENCE_MS = 3000;

/** Two-phase commit: prepare in parallel, one durable decision, commit in parallel. */
export class ResourceTransaction extends Transaction {
  readonly label: Label;
  /** Reads, writes and deletes so far. */
  operations = 0;
  readonly #branches = new Map<string, Branch>();
  #phase: "running" | "undecided" | "ended" = "running";

  constructor(
    readonly protocol: Protocol,
    readonly tenant: string | undefined,
    /** Called once, when all connections have been given back. */
    readonly onEnd: () => void,
  ) {
    const { policy, policyTag } = protocol;
    super(policy.name, policy.timeout);
    this.label = { transactionId: randomUUID(), policy: policyTag, tenant: tenantTag(tenant), timeout: policy.timeout };
  }

  covers(database: Database): boolean {
    return [...this.protocol.policy.participants.values()].some(({ identity }) => identity === database.identity);
  }

  get isEnded(): boolean {
    return this.#phase === "ended";
  }

  /** Undefined for a name that the policy does not register. */
  branch(participant: string): Branch | undefined {
    const { policy, participants, coordinatorId } = this.protocol;
    const site = participants.get(participant);
    if (site && !this.#branches.has(participant)) {
      const name = preparedName(coordinatorId, this.label, this.#branches.size);
      this.#branches.set(participant, new Branch(this, policy, participant, site, name));
    }
    return this.#branches.get(participant);
  }

  protected get mayHaveWritten(): boolean {
    return this.#touched.length > 0;
  }

  protected async commit(): Promise<void> {
    const branches = this.#touched;
    const votes = branches.map((branch) =>
      branch
        .prepare()
        .catch((error) => this.root.markRollbackOnly(`participant "${branch.participant}" could not prepare`, error)),
    );
    await Promise.all(votes);
    // Not alongside the votes: a branch that failed to prepare still holds an embedded store's only session.
    const stakes = this.root.doom ? [] : this.#stakeRecords();
    if (stakes.length > 0) await Promise.all(stakes);
    if (this.root.doom) throw this.root.doom;

    const sites = branches.map(({ site }) => site.tag);
    if (stakes.length > 0 && this.protocol.store) sites.push(this.protocol.store.tag);
    this.#phase = "undecided";
    const isCommitted = await this.#learnDecision(sites);
    this.#phase = "running";
    if (!isCommitted) {
      this.root.markRollbackOnly("recovery had aborted it, after waiting longer than its timeout for a decision");
      throw this.root.doom;
    }
    // Nothing reverses the decision now. Recovery finishes what cannot be finished here.
    await Promise.all(branches.map((branch) => branch.commit().catch((error) => this.#warnUnfinished(branch, error))));
    this.#end();
  }

  protected async rollback(): Promise<void> {
    if (this.#phase === "undecided") {
      for (const branch of this.#touched) branch.connection.release();
    } else {
      // Only this owner can decide to commit, so it may roll back without waiting for its abort to be recorded.
      const rollbacks = [...this.#branches.values()].map((branch) => branch.rollback().catch(ignore));
      await Promise.all([...rollbacks, this.#propose("abort", []).catch(ignore)]);
    }
    this.#end();
  }

  protected interrupt(reason: Error): void {
    for (const branch of this.#branches.values()) branch.connection.interrupt(reason);
  }

  get #touched(): Branch[] {
    return [...this.#branches.values()].filter((branch) => branch.connection.isTouched);
  }

  /** Stores the results that depend on this transaction, so that their records follow the decision after a crash. */
  #stakeRecords(): Promise<void>[] {
    return this.root.dependents.flatMap(({ hold, settlement }) => {
      if (!(hold instanceof Lease) || settlement.state !== "completed") return [];
      return hold
        .stake(settlement.payload, { ...this.label, coordinator: this.protocol.coordinatorId })
        .catch((error) => this.root.markRollbackOnly("its result could not be stored", error));
    });
  }

  async #learnDecision(sites: readonly string[]): Promise<boolean> {
    const deadline = performance.now() + DECISION_PATIENCE_MS;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#propose("commit", sites);
      } catch (cause) {
        if (performance.now() > deadline) {
          const { transactionId } = this.label;
          const message = `The coordinator did not say whether transaction ${transactionId} is committed. Ask its status later.`;
          throw new CommitUnknownError(message, { cause, transactionId });
        }
      }
      await sleep(backoff(attempt));
    }
  }

  #propose(verdict: Proposal["verdict"], sites: readonly string[]): Promise<boolean> {
    return this.protocol.log.decide({ verdict, sites, ...this.label });
  }

  #end(): void {
    this.#phase = "ended";
    this.onEnd();
  }

  #warnUnfinished({ participant }: Branch, error: unknown): void {
    const subject = `Transaction ${this.label.transactionId} is committed`;
    warn(
      "ONCEWARD_PARTICIPANT_BEHIND",
      `${subject}, but recovery must finish it in "${participant}": ${messageOf(error)}`,
      error,
    );
  }
}
