import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import type { ResourcePolicy } from "../../configuration/settings.js";
import { CommitUnknownError } from "../../errors.js";
import { Lease } from "../../records/lease.js";
import { ignore } from "../../support/deferred.js";
import { backoff, sleep } from "../../support/time.js";
import { messageOf, warn } from "../../support/warn.js";
import type { Database } from "../database.js";
import { Transaction } from "../transaction.js";
import { Branch } from "./branch.js";
import type { DecisionLog, Proposal } from "./decision-log.js";
import { type Label, preparedName, tenantTag } from "./label.js";

/** How long to keep asking a coordinator that does not answer. The participants hold their locks meanwhile. */
const DECISION_PATIENCE_MS = 3000;

/** What the transactions of one policy share. */
export interface Protocol {
  readonly policy: ResourcePolicy;
  readonly policyTag: string;
  readonly coordinatorId: string;
  readonly quotedSchema: string;
  readonly log: DecisionLog;
}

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
    const { policy, coordinatorId } = this.protocol;
    const database = policy.participants.get(participant);
    if (database && !this.#branches.has(participant)) {
      const name = preparedName(coordinatorId, this.label, this.#branches.size);
      this.#branches.set(participant, new Branch(this, policy, participant, database, name));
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
    await Promise.all([...votes, ...this.#stakeRecords()]);
    if (this.root.doom) throw this.root.doom;

    this.#phase = "undecided";
    const isCommitted = await this.#learnDecision();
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
      await Promise.all([...rollbacks, this.#propose("abort").catch(ignore)]);
    }
    this.#end();
  }

  protected interrupt(reason: Error): void {
    this.root.markRollbackOnly("it outlasted its timeout", reason);
    for (const branch of this.#branches.values()) branch.connection.interrupt(reason);
  }

  get #touched(): Branch[] {
    return [...this.#branches.values()].filter((branch) => branch.connection.isTouched);
  }

  /** Stores the results that depend on this transaction, so that their records follow the decision after a crash. */
  #stakeRecords(): Promise<void>[] {
    const stake = { ...this.label, coordinator: this.protocol.coordinatorId };
    return this.root.dependents.map(async ({ hold, settlement }) => {
      if (!(hold instanceof Lease) || settlement.state !== "completed") return;
      await hold
        .stake(settlement.payload, stake)
        .catch((error) => this.root.markRollbackOnly("its result could not be stored", error));
    });
  }

  async #learnDecision(): Promise<boolean> {
    const deadline = performance.now() + DECISION_PATIENCE_MS;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#propose("commit");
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

  #propose(verdict: Proposal["verdict"]): Promise<boolean> {
    return this.protocol.log.decide({
      ...this.label,
      verdict,
      participants: this.#touched.map(({ participant }) => participant),
    });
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
