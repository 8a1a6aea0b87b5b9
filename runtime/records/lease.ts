import { performance } from "node:perf_hooks";
import type { Content } from "../codecs/content.js";
import { ignore } from "../support/deferred.js";
import { backgroundTimer, backoff, clearTimeout, sleep, within } from "../support/time.js";
import { messageOf, warn } from "../support/warn.js";
import type { FailureReason } from "./events.js";
import { Hold, type HoldHost } from "./hold.js";
import { describe } from "./identity.js";
import type { Attempt, Settlement, Stake } from "./store.js";

const BEATS_PER_LEASE = 3;

/** A hold that is a row in the store, kept alive by a heartbeat. */
export class Lease extends Hold {
  /** Counted from when the claim or renewal was sent, so it never passes the expiry that the store judges. */
  #safeUntil: number;
  #timer: NodeJS.Timeout | undefined;
  #isSettling = false;
  #isEnded = false;
  #isStaked = false;

  constructor(host: HoldHost, attempt: Attempt, claimedAt: number) {
    super(host, attempt);
    this.#safeUntil = claimedAt + attempt.request.lease;
    this.#scheduleBeat();
  }

  settle(settlement: Settlement): Promise<void> {
    this.#isSettling = true;
    // An undecided stake is left for recovery, which settles it as the decision goes.
    const isLeftStaked = this.#isStaked && settlement.state === "unknown";
    return isLeftStaked ? Promise.resolve(this.#finish(settlement)) : this.#write(settlement, this.#safeUntil, 0);
  }

  override async confirm(): Promise<void> {
    // A process that was paused wakes with no word yet from its heartbeat.
    if (this.#hasRivals && performance.now() >= this.#safeUntil) await this.#renew();
    await super.confirm();
  }

  /** Stores the result ahead of a two-phase decision, so that a crash after the decision cannot free the key. */
  async stake(payload: Content | null, stake: Stake): Promise<void> {
    const { transactional } = this.host.store;
    if (!transactional) return;
    this.#isStaked = true;
    if (!(await transactional.stake(this, payload, stake))) this.lose();
    await super.confirm();
  }

  /** No other process can open an embedded store, where a transaction also holds up the heartbeat. */
  get #hasRivals(): boolean {
    return this.host.store.transactional?.database.isSingleSession === false;
  }

  #write(settlement: Settlement, deadline: number, attempt: number): Promise<void> {
    return this.host.store.settle(this, settlement).then(
      (isOwner) => {
        if (isOwner) return this.#finish(settlement);
        this.lose();
        this.#warnNotRecorded("its lease had been lost");
        this.#finish(settlement, "lease-lost");
      },
      async (error) => {
        const remaining = deadline - performance.now();
        if (remaining > 0) {
          await sleep(Math.min(remaining, backoff(attempt)));
          return await this.#write(settlement, deadline, attempt + 1);
        }
        this.#warnNotRecorded(messageOf(error), error);
        this.#finish(settlement, "not-recorded");
      },
    );
  }

  #finish(settlement: Settlement, failure?: FailureReason): void {
    this.#isEnded = true;
    clearTimeout(this.#timer);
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
    const hasLapsed = this.#hasRivals && !this.#isSettling && performance.now() >= this.#safeUntil;
    if (hasLapsed) this.abort("could not be renewed in time");
    await renewal;
    if (!this.#isEnded && !this.isLost) this.#scheduleBeat();
  }

  async #renew(): Promise<void> {
    const sentAt = performance.now();
    if (await this.host.store.renew(this)) this.#safeUntil = sentAt + this.request.lease;
    // A renewal that the attempt's own settlement overtook finds nothing to renew.
    else if (!this.#isSettling) this.lose();
  }

  #warnNotRecorded(reason: string, cause?: unknown): void {
    const subject = describe(this.request.identity);
    warn("ONCEWARD_NOT_RECORDED", `The outcome of ${subject} was not recorded: ${reason}`, cause);
  }
}
