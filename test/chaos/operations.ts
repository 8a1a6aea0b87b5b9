export const LEASE_MS = 1000;

/** What the run holds an operation to. */
interface Guarantee {
  /** Whether duplicates get the first result. */
  readonly replays: boolean;
  /** What each run of the body leaves behind: a row in both places, or a line in the journal that nothing undoes. */
  readonly leaves: "nothing" | "rows" | "effect";
  /** Whether at most one run for each key may leave it. */
  readonly isOnce: boolean;
  /** Set where a fault may leave a key closed, with its outcome unknown. */
  readonly mayStayUnknown?: true;
}

export const OPERATIONS = {
  idempotent: { replays: true, leaves: "nothing", isOnce: false },
  endpoint: { replays: true, leaves: "nothing", isOnce: false },
  joined: { replays: true, leaves: "rows", isOnce: true },
  joinedSerializable: { replays: true, leaves: "rows", isOnce: true },
  joinedToCaller: { replays: true, leaves: "rows", isOnce: true },
  autonomousInTransaction: { replays: true, leaves: "rows", isOnce: false, mayStayUnknown: true },
  deduplicated: { replays: true, leaves: "effect", isOnce: true, mayStayUnknown: true },
  deduplicatedTransactional: { replays: true, leaves: "rows", isOnce: true },
  transaction: { replays: false, leaves: "rows", isOnce: false },
  transfer: { replays: false, leaves: "rows", isOnce: false },
  idempotentTransfer: { replays: true, leaves: "rows", isOnce: true },
  deduplicatedTransfer: { replays: true, leaves: "rows", isOnce: true, mayStayUnknown: true },
} as const satisfies Record<string, Guarantee>;

export type Operation = keyof typeof OPERATIONS;

/** Calls with one subject are duplicates of each other. */
export interface Subject {
  readonly operation: Operation;
  readonly tenant: string;
  readonly key: string;
}

export interface Call extends Subject {
  /** How long the body takes. */
  readonly workMs: number;
  /** Whether the body throws half-way. */
  readonly throws: boolean;
}

/** Each run of a body makes a token of its own, which it both leaves behind and returns. */
export interface Answer {
  /** The result, if the call had one. */
  readonly token?: string;
  /** Otherwise the error's code. */
  readonly error?: string;
  /** The token of the body that this call ran, if it ran one. */
  readonly ran?: string;
}

export function nameOf({ operation, tenant, key }: Subject): string {
  return `${operation}/${tenant}/${key}`;
}

export function subjectOf(token: string): string {
  return token.split("#")[0];
}

export function guaranteeOf(subjectOrToken: string): Guarantee {
  return OPERATIONS[subjectOrToken.split("/")[0] as Operation];
}
