import { COMMIT, COMPLETE, DECIDE, PREPARE, STAKE } from "../two-phase/steps.js";
import type { Role } from "../two-phase/transfers.js";

/** The methods of caller.ts, with the databases that each writes rows to. */
export const METHODS = {
  idempotent: { isAtMostOnce: false, writesTo: [] },
  deduplicated: { isAtMostOnce: true, writesTo: [] },
  joined: { isAtMostOnce: false, writesTo: ["store"] },
  deduplicatedTransaction: { isAtMostOnce: true, writesTo: ["store"] },
  idempotentTransfer: { isAtMostOnce: false, writesTo: ["source", "destination"] },
  deduplicatedTransfer: { isAtMostOnce: true, writesTo: ["source", "destination"] },
} satisfies Record<string, { isAtMostOnce: boolean; writesTo: Role[] }>;

/** The first message that reaches the primary after its standby is cut off. */
export interface Step {
  readonly method: keyof typeof METHODS;
  readonly message: RegExp;
  /** The databases on the replicated cluster. The message goes to the first. */
  readonly replicated: Role[];
  /** The owner freezes before its decision, and the message is from the recovery of another process. */
  readonly isOwnerFrozen?: boolean;
  /** The standby already has all that a success depends on. */
  readonly isDecided?: boolean;
}

export const STEPS = {
  "an at-most-once claim": { method: "deduplicated", message: /claim/, replicated: ["store"] },
  "an at-most-once completion": { method: "deduplicated", message: COMPLETE, replicated: ["store"] },
  "an idempotent completion": { method: "idempotent", message: COMPLETE, replicated: ["store"] },
  "a joined COMMIT": { method: "joined", message: /complete_joined/, replicated: ["store"] },
  "the COMMIT under a lease": { method: "deduplicatedTransaction", message: /commit\0/, replicated: ["store"] },
  "a transfer's claim": { method: "deduplicatedTransfer", message: /claim/, replicated: ["store"] },
  PREPARE: { method: "idempotentTransfer", message: PREPARE, replicated: ["destination"] },
  "the record that awaits a decision": { method: "idempotentTransfer", message: STAKE, replicated: ["store"] },
  "the decision": { method: "idempotentTransfer", message: DECIDE, replicated: ["coordinator", "store"] },
  "the decision, on a participant's server": {
    method: "idempotentTransfer",
    message: DECIDE,
    replicated: ["coordinator", "source"],
  },
  "COMMIT PREPARED": { method: "idempotentTransfer", message: COMMIT, replicated: ["destination"], isDecided: true },
  "recovery's presumed abort": {
    method: "idempotentTransfer",
    message: /\.decide\(.*presumed-abort/s,
    replicated: ["coordinator"],
    isOwnerFrozen: true,
  },
} satisfies Record<string, Step>;
