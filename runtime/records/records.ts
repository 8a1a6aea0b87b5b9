import { performance } from "node:perf_hooks";
import type { Content } from "../codecs/content.js";
import { InFlightError, KeyConflictError, OutcomeUnknownError, ReplayUnavailableError } from "../errors.js";
import type { Activity } from "../support/activity.js";
import { ChurnMap } from "../support/churn-map.js";
import { backoff, sleep, within } from "../support/time.js";
import { messageOf } from "../support/warn.js";
import type { Claim, ClaimHost } from "./claim.js";
import type { Claimant } from "./claimant.js";
import type { Emit } from "./event-types.js";
import { describe } from "./identity.js";
import { Lease } from "./lease.js";
import type { MemoryBounds } from "./memory-bounds.js";
import { ownerToken } from "./owner-token.js";
import type { Payloads } from "./payloads.js";
import type { Attempt, RecordRequest, RecordStore, StoredRecord } from "./store.js";
import { UNSEEN_CLAIM } from "./store-rules.js";
import type { Withdrawals } from "./withdrawals.js";

const MAX_RETRY_AFTER_MS = 1000;

/** Decides who runs a body, who waits and who replays. */
export class Records implements ClaimHost {
  readonly claims = new ChurnMap<string, Claim>();
  readonly #pendingClaims = new ChurnMap<string, Promise<Claim | StoredRecord>>();
  #withdrawals: Withdrawals | undefined;
  /** Claims a key with a lease. */
  readonly leasing: Claimant<Lease> = { isShareable: true, claim: (attempt) => this.#claimLease(attempt) };

  constructor(
    readonly store: RecordStore,
    readonly payloads: Payloads,
    readonly emit: Emit,
    readonly activity: Activity,
    readonly bounds: MemoryBounds | undefined,
  ) {}

  withdraw(attempt: Attempt, failure?: unknown): void {
    this.#withdrawals ??= new (require("./withdrawals.js").Withdrawals)(this.store) as Withdrawals;
    this.#withdrawals.add(attempt, failure);
  }

  async stop(): Promise<void> {
    await this.#withdrawals?.stop();
  }

  /** Gives a claim, or the finished record to pass to `replay`. It waits while another call runs. */
  async acquire<Kind extends Claim>(request: RecordRequest, claimant: Claimant<Kind>): Promise<Kind | StoredRecord> {
    const { id } = request.identity;
    const deadline = request.startedAt + request.waitTimeout;
    for (let polls = 0; ; ) {
      const local = this.claims.get(id);
      if (local) {
        this.#assertSameArguments(request, local.request.fingerprint);
        const record = await within(this.#remaining(request, deadline), local.vacated);
        if (record) return record;
        continue;
      }

      const pending = claimant.isShareable ? this.#pendingClaims.get(id) : undefined;
      const permit = pending || claimant.isBoundedByPool ? undefined : this.bounds?.results.reserve(request);
      const claiming = pending ?? this.#claim(request, claimant, permit?.granted);
      const isShared = claimant.isShareable && !pending;
      if (isShared) this.#pendingClaims.set(id, claiming);
      let answer: Claim | StoredRecord | undefined;
      try {
        answer = await claiming;
      } finally {
        if (isShared) this.#pendingClaims.delete(id);
        if (answer && "owner" in answer) answer.permit ??= permit;
        else permit?.release(answer?.payload);
      }
      if ("owner" in answer) {
        if (pending) continue;
        return answer as Kind;
      }
      this.#assertSameArguments(request, answer.fingerprint);
      if (answer.state !== "running") return answer;
      await sleep(Math.min(this.#remaining(request, deadline), backoff(polls++)));
    }
  }

  /** Turns a finished record into the duplicate's answer. Without `decode`, the payload is not needed. */
  replay<Value>(request: RecordRequest, record: StoredRecord, decode?: (content: Content) => Value): Value | undefined {
    this.#assertSameArguments(request, record.fingerprint);
    if (record.state === "unknown") {
      this.emit("conflict", request, "outcome-unknown");
      const subject = describe(request.identity);
      throw new OutcomeUnknownError(`An earlier call of ${subject} may have had its effect, so it does not run again.`);
    }
    let value: Value | undefined;
    try {
      value = decode?.(this.payloads.unpack(request.identity.id, record.payload));
    } catch (cause) {
      this.emit("conflict", request, "replay-unavailable");
      const subject = describe(request.identity);
      throw new ReplayUnavailableError(`${subject} has already run, but cannot be replayed: ${messageOf(cause)}`, {
        cause,
      });
    }
    this.emit("replayed", request);
    return value;
  }

  /** The error for a duplicate that will wait no longer. */
  refuseInFlight(request: RecordRequest): InFlightError {
    this.emit("in-flight", request);
    const retryAfterMs = Math.min(request.lease, MAX_RETRY_AFTER_MS);
    return new InFlightError(`${describe(request.identity)} is still running in another call.`, retryAfterMs);
  }

  #remaining(request: RecordRequest, deadline: number): number {
    const remaining = deadline - performance.now();
    if (remaining <= 0) throw this.refuseInFlight(request);
    return remaining;
  }

  #assertSameArguments(request: RecordRequest, fingerprint: StoredRecord["fingerprint"]): void {
    if (fingerprint === undefined || fingerprint === request.fingerprint) return;
    this.emit("conflict", request, "other-arguments");
    throw new KeyConflictError(`${describe(request.identity)} was first called with other arguments.`);
  }

  #claim<Kind extends Claim>(
    request: RecordRequest,
    claimant: Claimant<Kind>,
    room?: Promise<void>,
  ): Promise<Kind | StoredRecord> {
    if (room) return room.then(() => this.#claim(request, claimant));
    const attempt = { request, owner: ownerToken() };
    // A retry must not take its own earlier claim, under which nothing ran, for an unknown outcome.
    const withdrawn = this.#withdrawals?.withdraw(request.identity.id);
    return withdrawn?.then((isGone) => (isGone ? claimant.claim(attempt) : UNSEEN_CLAIM)) ?? claimant.claim(attempt);
  }

  #claimLease(attempt: Attempt): Promise<Lease | StoredRecord> {
    const sentAt = performance.now();
    return this.store.claim(attempt).then(
      (record) => record ?? this.#startLease(attempt, sentAt),
      (error) => this.#fail(attempt, error),
    );
  }

  #startLease(attempt: Attempt, sentAt: number): Lease | Promise<Lease | StoredRecord> {
    const answeredAt = performance.now();
    if (answeredAt - sentAt < attempt.request.lease / 2) return new Lease(this, attempt, sentAt);
    // After a long queue or a pause, the lease may be spent before the body has started.
    return this.store.renew(attempt).then(
      (isHeld) => (isHeld ? new Lease(this, attempt, answeredAt) : UNSEEN_CLAIM),
      (error) => {
        this.withdraw(attempt);
        throw error;
      },
    );
  }

  /** The claim may have committed unheard. No body runs under it, so it should not block the key. */
  #fail(attempt: Attempt, error: unknown): never {
    this.withdraw(attempt, error);
    throw error;
  }
}
