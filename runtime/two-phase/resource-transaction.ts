import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import { CommitUnknownError, StoreUnavailableError } from "../errors.js";
import type { DecidedTransaction } from "../operations/autonomous.js";
import type { PendingDecision } from "../records/store.js";
import { ignore } from "../support/deferred.js";
import { backoff, sleep } from "../support/time.js";
import { messageOf, warn } from "../support/warn.js";
import { Transaction } from "../transactions/transaction.js";
import type { Branch, Proposal } from "./driver.js";
import { type Label, preparedName, tenantTag } from "./label.js";
import type { Protocol } from "./protocol.js";

/** How long to keep asking a coordinator that does not answer. The participants hold their locks meanwhile. */
const DECISION_PATIENCE_MS = 3000;

/** Two-phase commit: prepare in parallel, one durable decision, commit in parallel. */
export class ResourceTransaction extends Transaction implements DecidedTransaction {
  readonly kind = "two-phase";
  readonly label: Label;
  /** Reads, writes and deletes so far. */
  operations = 0;
  readonly #branches = new Map<string, Branch>();
  #hasAwaitingRecords = false;
  #hasLeft = false;
  #loss: { readonly participant: string; readonly cause: Error } | undefined;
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

  covers(identity: string): boolean {
    return [...this.protocol.policy.participants.values()].some((database) => database.identity === identity);
  }

  get isEnded(): boolean {
    return this.#phase === "ended";
  }

  /** Undefined for a name that the policy does not register. */
  branch(participant: string): Branch | undefined {
    const { policy, participants, coordinator } = this.protocol;
    const site = participants.get(participant);
    if (site && !this.#branches.has(participant)) {
      const name = preparedName(coordinator.lastingId, this.label, this.#branches.size);
      const { lockTimeout, timeout } = policy;
      const onLoss = (cause: Error): void => this.#noteLoss(participant, cause);
      this.#branches.set(participant, site.database.branch(this, { participant, name, lockTimeout, timeout, onLoss }));
    }
    return this.#branches.get(participant);
  }

  get mayHaveWritten(): boolean {
    return this.#touched.length > 0;
  }

  addAwaitingRecord(): PendingDecision {
    this.#hasAwaitingRecords = true;
    return { ...this.label, coordinator: this.protocol.coordinator.lastingId };
  }

  /** Before the hooks, not alongside them: until it has prepared, a branch holds an embedded store's only session. */
  protected override async prepare(): Promise<void> {
    const refuse = (participant: string, cause: unknown): Error =>
      this.root.markRollbackOnly(`participant "${participant}" could not prepare`, cause);
    if (this.#loss) throw refuse(this.#loss.participant, this.#loss.cause);
    await Promise.all(
      this.#touched.map((branch) => branch.prepare().catch((error) => refuse(branch.participant, error))),
    );
    this.root.assertMayCommit();
  }

  protected async commit(): Promise<void> {
    const { participants, store } = this.protocol;
    const branches = this.#touched;
    const sites = branches.flatMap(({ participant }) => participants.get(participant)?.tag ?? []);
    if (this.#hasAwaitingRecords && store?.tag) sites.push(store.tag);
    this.#phase = "undecided";
    const isCommitted = await this.#learnDecision(sites);
    this.#phase = "running";
    if (!isCommitted) {
      throw this.root.markRollbackOnly("recovery had aborted it, after waiting longer than its timeout for a decision");
    }
    // Nothing reverses the decision now. Recovery finishes what cannot be finished here.
    await Promise.all(branches.map((branch) => branch.commit().catch((error) => this.#warnUnfinished(branch, error))));
    this.#end();
  }

  protected async rollback(): Promise<void> {
    if (this.#phase === "undecided") {
      for (const branch of this.#touched) branch.release();
    } else {
      // Only this owner can decide to commit, so it may roll back without waiting for its abort to be recorded.
      const rollbacks = [...this.#branches.values()].map((branch) => branch.rollback().catch(ignore));
      await Promise.all([...rollbacks, this.#propose("abort", []).catch(ignore)]);
    }
    this.#end();
  }

  protected interrupt(reason: Error): void {
    for (const branch of this.#branches.values()) branch.interrupt(reason);
  }

  get #touched(): Branch[] {
    return [...this.#branches.values()].filter((branch) => branch.isTouched);
  }

  async #learnDecision(sites: readonly string[]): Promise<boolean> {
    const deadline = performance.now() + DECISION_PATIENCE_MS;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#propose("commit", sites, attempt > 0);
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

  #propose(verdict: Proposal["verdict"], sites: readonly string[], mayBeDecided = false): Promise<boolean> {
    return this.protocol.log.decide({ verdict, sites, mayBeDecided, ...this.label });
  }

  /** It can no longer commit, and its body may wait for a long time yet. So it gives up its connections and locks now. */
  #noteLoss(participant: string, cause: Error): void {
    if (this.root.isClosed || this.#loss) return;
    this.#loss = { participant, cause };
    const message = `Participant "${participant}" lost its connection: ${messageOf(cause)}.`;
    const reason = new StoreUnavailableError(message, { cause });
    for (const branch of this.#branches.values()) if (branch.participant !== participant) branch.interrupt(reason);
    this.#leave();
  }

  #end(): void {
    this.#phase = "ended";
    this.#leave();
  }

  #leave(): void {
    if (!this.#hasLeft) this.onEnd();
    this.#hasLeft = true;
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
