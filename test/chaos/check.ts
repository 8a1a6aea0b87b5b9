import { type Answer, guaranteeOf, subjectOf } from "./operations.js";
import type { Exchange } from "./traffic.js";

/** All that the run left behind. */
export interface Evidence {
  readonly exchanges: readonly Exchange[];
  /** One more call for each subject that replays, made after every fault had healed. */
  readonly lastWords: readonly Exchange[];
  readonly debits: readonly string[];
  readonly credits: readonly string[];
  readonly effects: readonly string[];
  /** Results that their callers got with a `failed` event, and so with no promise of a replay. */
  readonly unrecorded: ReadonlySet<string>;
  /** The sum of all balances in both databases. */
  readonly balance: number;
  readonly stillPrepared: readonly string[];
  readonly crashes: readonly string[];
}

/** After these, a call's writes may or may not stand. */
const UNCERTAIN = /^(COMMIT_UNKNOWN|NO_ANSWER)$/;
const EXPECTED = new RegExp(
  [
    UNCERTAIN.source,
    "^(PLANNED|IN_FLIGHT|OUTCOME_UNKNOWN|STORE_UNAVAILABLE|NOT_CONFIGURED|LEASE_LOST|LOCK_TIMEOUT)$",
    "^TRANSACTION_(ROLLED_BACK|TIMEOUT|CLOSED)$",
    "^HTTP_(409|503)$",
    // What pg tells a body whose connection has ended, or whose transaction is in conflict.
    "^(ECONNRESET|EPIPE|57P0[123]|57014|25P0[34]|40001|Error: Connection terminated.*)$",
  ].join("|"),
);

/** Each rule gives what breaks it. */
const RULES = {
  "no key takes effect twice": ({ debits, effects }) => {
    const tokens = [...debits, ...effects].filter((token) => guaranteeOf(token).isOnce);
    return disagreeing(tokens);
  },

  "writes are on both sides or neither": ({ debits, credits, balance }) => {
    const [debited, credited] = [new Set(debits), new Set(credits)];
    return [
      ...debits.filter((token) => !credited.has(token)),
      ...credits.filter((token) => !debited.has(token)),
      ...(balance === 0 ? [] : [`the balances add up to ${balance}`]),
    ];
  },

  "what a result reports is there": ({ exchanges, lastWords, debits, effects }) => {
    const left = new Set([...debits, ...effects]);
    const tokens = new Set(results([...exchanges, ...lastWords]));
    return [...tokens].filter((token) => guaranteeOf(token).leaves !== "nothing" && !left.has(token));
  },

  "a call that failed wrote nothing": ({ exchanges, debits }) => {
    const written = new Set(debits);
    const hasFailed = ({ error }: Answer) => error !== undefined && !UNCERTAIN.test(error);
    return exchanges.flatMap(({ answer }) =>
      hasFailed(answer) && written.has(answer.ran ?? "") ? `${answer.ran} (${answer.error})` : [],
    );
  },

  "each key has one result, which is still replayed": ({ exchanges, lastWords, unrecorded }) => {
    const isPromised = (token: string) => guaranteeOf(token).replays && !unrecorded.has(token);
    const promised = results(exchanges).filter(isPromised);
    const subjects = new Set(promised.map(subjectOf));
    const last = lastWords.filter(({ subject }) => subjects.has(subject));
    return disagreeing([
      ...promised,
      ...last.map(({ subject, answer }) => answer.token ?? `${subject}#${answer.error}`),
    ]);
  },

  "nobody gets another's result": ({ exchanges, lastWords }) =>
    [...exchanges, ...lastWords].flatMap(({ subject, answer: { token } }) =>
      token && subjectOf(token) !== subject ? `${subject} got ${token}` : [],
    ),

  "nothing stays stuck": ({ lastWords, stillPrepared }) => [
    ...lastWords.flatMap(({ subject, answer }) => (isSettled(subject, answer) ? [] : `${subject} (${answer.error})`)),
    ...stillPrepared,
  ],

  "every error is one that a fault explains": ({ exchanges }) =>
    exchanges.flatMap(({ subject, answer: { error } }) =>
      !error || EXPECTED.test(error) ? [] : `${subject}: ${error}`,
    ),

  "no worker crashes": ({ crashes }) => crashes,
} satisfies Record<string, (evidence: Evidence) => readonly string[]>;

export type Violations = Partial<Record<keyof typeof RULES, readonly string[]>>;

export function check(evidence: Evidence): Violations {
  const findings = Object.entries(RULES).map(([rule, breaches]) => [rule, breaches(evidence)] as const);
  return Object.fromEntries(findings.filter(([, breaches]) => breaches.length > 0));
}

export function isSettled(subject: string, { error }: Answer): boolean {
  return !error || (error === "OUTCOME_UNKNOWN" && guaranteeOf(subject).mayStayUnknown === true);
}

function results(exchanges: readonly Exchange[]): string[] {
  return exchanges.flatMap(({ answer }) => answer.token ?? []);
}

/** The subjects that have more than one token. */
function disagreeing(tokens: readonly string[]): string[] {
  const firsts = new Map<string, string>();
  return [...new Set(tokens)].flatMap((token) => {
    const first = firsts.get(subjectOf(token));
    if (first) return `${first} and ${token}`;
    firsts.set(subjectOf(token), token);
    return [];
  });
}
