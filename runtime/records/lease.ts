import { performance } from "node:perf_hooks";
import { ignore } from "../support/deferred.js";
import { backgroundTimer, backoff, clearTimeout, sleep, within } from "../support/time.js";
import { messageOf, warn } from "../support/warn.js";
import { Claim, type ClaimHost } from "./claim.js";
import type { FailureReason } from "./event-types.js";
import { describe } from "./identity.js";
import type { Attempt, Settlement } from "./store.js";

const BEATS_PER_LEASE = 3;
/** A store that renews a lease but never takes its result must not keep the caller waiting for good. */
const MAX_RETRY_MS = 300_000;
const LAPSED = "could not be renewed in time";

/** A claim that is a record in the store, kept alive by a heartbeat. */
export class Lease extends Claim {
  /** Set once the store may have the result, ahead of a two-phase decision. */
  isAwaitingDecision = false;
  /** Counted from when the claim or renewal was sent, so it never passes the expiry that the store judges. */
  #safeUntil: number;
  #timer: NodeJS.Timeout | undefined;
  #phase: "running" | "settling" | "ended" = "running";

  constructor(host: ClaimHost, attempt: Attempt, claimedAt: number) {
    super(host, attempt);
    this.#safeUntil = claimedAt + attempt.request.lease;
    this.#scheduleBeat();
  }

  settle(settlement: Settlement): Promise<void> {
    // A release cannot tell whether a lease that ran out has been taken over, so that counts as lost.
    if (settlement.state === "released" && this.#hasLapsed) this.lose(undefined, LAPSED);
    this.#phase = "settling";
    // Recovery will learn the decision, and settle the record as that goes.
    if (this.isAwaitingDecision && settlement.state === "unknown") return Promise.resolve(this.#finish(settlement));
    return this.#write(settlement, 0);
  }

  override confirm(): Promise<void> | undefined {
    // A process that was paused wakes with no word yet from its heartbeat.
    if (!this.#hasLapsed || this.isLost) return super.confirm();
    const renewal = this.#renew().catch((cause) => this.lose(cause, LAPSED));
    return renewal.then(() => super.confirm());
  }

  get #hasLapsed(): boolean {
    return this.#phase === "running" && performance.now() >= this.#safeUntil;
  }

  #write(settlement: Settlement, attempt: number, failingSince?: number): Promise<void> {
    return this.host.store.settle(this, settlement).then(
      (isOwner) => {
        if (isOwner && !this.isLost) return this.#finish(settlement);
        this.lose();
        this.#giveUp(settlement, "lease-lost", "its lease had been lost");
      },
      async (error) => {
        // The heartbeat goes on meanwhile, and moves `safeUntil` for as long as the key is still this call's.
        const since = failingSince ?? performance.now();
        const remaining =
          Math.min(this.#safeUntil, since + Math.max(MAX_RETRY_MS, this.request.lease)) - performance.now();
        if (remaining > 0)
          return await sleep(Math.min(remaining, backoff(attempt))).then(() =>
            this.#write(settlement, attempt + 1, since),
          );
        if (settlement.state === "released") this.host.withdraw(this);
        this.#giveUp(settlement, "not-recorded", messageOf(error), error);
      },
    );
  }

  #giveUp(settlement: Settlement, failure: FailureReason, reason: string, cause?: unknown): void {
    const subject = describe(this.request.identity);
    warn("ONCEWARD_NOT_RECORDED", `The outcome of ${subject} was not recorded: ${reason}`, cause);
    this.#finish(settlement, failure);
    // Work that the body has left behind must not commit beside the key's next owner.
    this.lose(cause);
  }

  #finish(settlement: Settlement, failure?: FailureReason): void {
    this.#phase = "ended";
    clearTimeout(this.#timer);
    // A timer keeps its async context, and so the call that started this one.
    this.#timer = undefined;
    this.end(settlement, failure);
  }

  #scheduleBeat(): void {
    const interval = this.request.lease / BEATS_PER_LEASE;
    const untilDue = this.#safeUntil - performance.now() - (BEATS_PER_LEASE - 1) * interval;
    // Node keeps one list of timers per duration, so the usual case asks for the same one each time.
    this.#timer = backgroundTimer(Math.ceil(untilDue > interval / 2 ? interval : interval / 4), () => this.#beat());
  }

  async #beat(): Promise<void> {
    const renewal = this.#renew().catch(ignore);
    await within(this.#safeUntil - performance.now(), renewal);
    if (this.#hasLapsed) this.abort(LAPSED);
    await renewal;
    if (this.#phase !== "ended" && !this.isLost) this.#scheduleBeat();
  }

  async #renew(): Promise<void> {
    const sentAt = performance.now();
    if (await this.host.store.renew(this)) this.#safeUntil = sentAt + this.request.lease;
    // A renewal that the attempt's own settlement overtook finds nothing to renew.
    else if (this.#phase === "running") this.lose();
  }
}
