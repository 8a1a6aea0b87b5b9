/** What a contender is set up with. Each gets a database of its own, on the one server. */
export interface Setup {
  readonly url: string;
  /** The size of each result. */
  readonly bytes: number;
  readonly argumentBytes?: number;
  readonly isInMemory?: boolean;
  readonly framework?: string;
  readonly protection?: string;
  readonly redisPort?: number;
  readonly participantUrls?: readonly string[];
}

/** The protected work. Every contender must run it once for each key, and give its result to each duplicate. */
export type Work = () => Promise<Result>;

export type Call = (key: string) => Promise<unknown>;

export type Contender = (setup: Setup, work: Work) => Promise<Call>;

export const MAX_CONNECTIONS = 10;

export interface Result {
  readonly status: string;
  readonly lines: readonly { sku: string; quantity: number; note: string }[];
}

/** An order of about `bytes` as JSON. Its ids are random, so it compresses as real data does, and no better. */
export function sampleResult(bytes: number): Result {
  const line = (quantity: number) => ({ sku: crypto.randomUUID(), quantity, note: "standard delivery, signed" });
  const count = Math.max(1, Math.round(bytes / (JSON.stringify(line(1)).length + 1)));
  return { status: "settled", lines: Array.from({ length: count }, (_, index) => line(index % 9)) };
}
