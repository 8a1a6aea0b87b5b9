import { LeaseLostError } from "../errors.js";
import type { Activity } from "../support/activity.js";
import type { ChurnMap } from "../support/churn-map.js";
import { type Deferred, deferred } from "../support/deferred.js";
import type { Emit, FailureReason } from "./events.js";
import { describe } from "./identity.js";
import type { Attempt, RecordRequest, RecordStore, Settlement, StoredRecord } from "./store.js";

/** What a hold needs of its engine. */
export interface HoldHost {
  readonly store: RecordStore;
  readonly emit: Emit;
  readonly activity: Activity;
  /** This process's holds by id. Its duplicates wait on these, not on the store. */
  readonly holds: ChurnMap<string, Hold>;
}

const FAILURE_REASONS = { released: "released", failed: "final-error", unknown: "outcome-unknown" } as const;

/** The right to run a body, from `acquired` until it is settled, exactly once. */
export abstract class Hold implements Attempt {
  readonly request: RecordRequest;
  readonly owner: string;
  protected readonly host: HoldHost;
  #controller: AbortController | undefined;
  #vacated: Deferred<StoredRecord | undefined> | undefined;
  #lost: LeaseLostError | undefined;

  constructor(host: HoldHost, { request, owner }: Attempt) {
    this.host = host;
    this.request = request;
    this.owner = owner;
    host.holds.set(request.identity.id, this);
    host.activity.enter();
    host.emit("acquired", request);
  }

  /** Ends the hold. It never rejects: by now the body has run, and an error would invite a second run. */
  abstract settle(settlement: Settlement): Promise<void>;

  /** Rejects unless a transaction that depends on this hold may commit. */
  async confirm(): Promise<void> {
    if (this.#lost) throw this.#lost;
  }

  get signal(): AbortSignal {
    return this.#abortController.signal;
  }

  /** Resolves when duplicates should stop waiting: with the record to replay, or undefined to ask the store. */
  get vacated(): Promise<StoredRecord | undefined> {
    this.#vacated ??= deferred();
    return this.#vacated.promise;
  }

  get isLost(): boolean {
    return this.#lost !== undefined;
  }

  /** The key is known to be held no longer. */
  lose(cause?: unknown): void {
    this.#lost ??= this.abort("was lost", cause);
    this.#vacate(undefined);
  }

  protected abort(fault: string, cause?: unknown): LeaseLostError {
    const error = new LeaseLostError(`The lease of ${describe(this.request.identity)} ${fault}.`, { cause });
    this.#abortController.abort(error);
    return error;
  }

  protected end({ state, payload }: Settlement, failure?: FailureReason): void {
    const isReplayable = (state === "completed" || state === "failed") && !this.isLost;
    this.#vacate(isReplayable ? { state, payload, fingerprint: this.request.fingerprint } : undefined);
    const reason = failure ?? (state === "completed" ? undefined : FAILURE_REASONS[state]);
    this.host.emit(reason ? "failed" : "executed", this.request, reason);
    this.host.activity.leave();
  }

  get #abortController(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  #vacate(record: StoredRecord | undefined): void {
    const { id } = this.request.identity;
    if (this.host.holds.get(id) === this) this.host.holds.delete(id);
    this.#vacated?.resolve(record);
  }
}
