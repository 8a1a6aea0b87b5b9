import { LeaseLostError } from "../errors.js";
import type { Activity } from "../support/activity.js";
import type { ChurnMap } from "../support/churn-map.js";
import { type Deferred, deferred } from "../support/deferred.js";
import type { Emit, FailureReason } from "./event-types.js";
import { describe } from "./identity.js";
import type { Permit } from "./result-budget.js";
import type { Attempt, RecordRequest, RecordStore, Settlement, StoredRecord } from "./store.js";
import { isReplayable } from "./store-rules.js";

export interface ClaimHost {
  readonly store: RecordStore;
  readonly emit: Emit;
  readonly activity: Activity;
  /** This process's claims by id. Its duplicates wait on these, not on the store. */
  readonly claims: ChurnMap<string, Claim>;
  /** Frees the key in the background, once the store is reachable again. */
  withdraw(attempt: Attempt): void;
}

const FAILURE_REASONS = { released: "released", failed: "final-error", unknown: "outcome-unknown" } as const;

/** The right to run a body, from `acquired` until it is settled, exactly once. */
export abstract class Claim implements Attempt {
  readonly id: string;
  readonly request: RecordRequest;
  readonly owner: string;
  permit: Permit | undefined;
  #controller: AbortController | undefined;
  #vacated: Deferred<StoredRecord | undefined> | undefined;
  #loss: LeaseLostError | undefined;

  constructor(
    protected readonly host: ClaimHost,
    { request, owner }: Attempt,
  ) {
    this.id = request.identity.id;
    this.request = request;
    this.owner = owner;
    host.claims.set(this.id, this);
    host.activity.enter();
    host.emit("acquired", request);
  }

  /** Ends the claim. It never rejects: by now the body has run, and an error would invite a second run. */
  abstract settle(settlement: Settlement): Promise<void>;

  /** Rejects, now and from then on, unless the key is still this call's. Undefined if that is known already. */
  confirm(): Promise<void> | undefined {
    return this.#loss && Promise.reject(this.#loss);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /** Resolves when duplicates should stop waiting: with the record to replay, or undefined to ask the store. */
  get vacated(): Promise<StoredRecord | undefined> {
    this.#vacated ??= deferred();
    return this.#vacated.promise;
  }

  get loss(): LeaseLostError | undefined {
    return this.#loss;
  }

  get isLost(): boolean {
    return this.#loss !== undefined;
  }

  /** From now on the key counts as another's. */
  lose(cause?: unknown, fault = "was lost"): void {
    this.#loss ??= this.abort(fault, cause);
    this.#vacate(undefined);
  }

  protected abort(fault: string, cause?: unknown): LeaseLostError {
    const error = new LeaseLostError(`The lease of ${describe(this.request.identity)} ${fault}.`, { cause });
    this.#controller ??= new AbortController();
    this.#controller.abort(error);
    return error;
  }

  protected end({ state, payload }: Settlement, failure?: FailureReason): void {
    this.#vacate(isReplayable(state) ? { state, payload, fingerprint: this.request.fingerprint } : undefined);
    const reason = failure ?? (state === "completed" ? undefined : FAILURE_REASONS[state]);
    this.host.emit(reason ? "failed" : "executed", this.request, reason);
    this.permit?.release();
    this.host.activity.leave();
  }

  #vacate(record: StoredRecord | undefined): void {
    if (this.host.claims.get(this.id) === this) this.host.claims.delete(this.id);
    this.#vacated?.resolve(record);
    // A promise keeps its async context, and so the call that started this one.
    this.#vacated = undefined;
  }
}
