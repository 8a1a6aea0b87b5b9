import {
  configure,
  type Database,
  Deduplicated,
  IdempotencyKey,
  Idempotent,
  managedTransaction,
  type OncewardOptions,
  type ResourceContext,
  ResourceTransaction,
  type ResourceTransactionOptions,
} from "onceward";
import { postgres } from "onceward/postgres";

export type Body<Result = any> = (current: ResourceContext) => Promise<Result>;
export type Kind = "plain" | "idempotent" | "deduplicated";
export type Role = "source" | "destination" | "coordinator" | "store";
export type Urls = Record<Role, string>;

export const transactions = managedTransaction();

/** The body is a field, since `@Deduplicated` cannot compare a function among the arguments. */
class TwoPhaseTransfers {
  constructor(readonly body: Body) {}

  @ResourceTransaction()
  async plain(_key: string): Promise<any> {
    return await this.body(transactions.get());
  }

  @Idempotent({ key: "#_key", codec: "json" })
  @ResourceTransaction()
  async idempotent(_key: string): Promise<any> {
    return await this.body(transactions.get());
  }

  @ResourceTransaction()
  @Deduplicated()
  async deduplicated(@IdempotencyKey _key: string): Promise<any> {
    return await this.body(transactions.get());
  }
}

export function call<Result>(kind: Kind, key: string, body: Body<Result>): Promise<Result> {
  return new TwoPhaseTransfers(body)[kind](key);
}

export function inTransaction<Result>(body: Body<Result>): Promise<Result> {
  return call("plain", "", body);
}

/** A body that writes `key` in both participants, and gives the transaction's id. */
export function writingBoth(key: string): Body<string> {
  return async (current) => {
    await current.write("source", key, "sent");
    await current.write("destination", key, "received");
    return current.transactionId();
  };
}

export const BOTH = ["sent", "received"];
export const NEITHER = [undefined, undefined];

export function readBoth(key: string): Promise<(string | undefined)[]> {
  return inTransaction(async (current) => [await current.read("source", key), await current.read("destination", key)]);
}

export const mustNotRun: Body = () => Promise.reject(new Error("The body ran again."));

export interface Setup extends Partial<OncewardOptions> {
  readonly policy?: Partial<ResourceTransactionOptions>;
  /** Adds a policy with a short timeout, whose recovery runs often and finishes every policy's transactions. */
  readonly isEager?: boolean;
}

/** Configures the default policy. Its time-outs are so long that a busy machine cannot reach them. */
export function start(places: Record<Role, string | Database>, { policy, isEager, ...options }: Setup = {}) {
  const open = (place) => (typeof place === "string" ? postgres({ connectionString: place }) : place);
  const participants = { source: open(places.source), destination: open(places.destination) };
  const databases = { coordinator: open(places.coordinator), participants };
  return configure({
    store: open(places.store),
    ...options,
    idempotency: { defaultLease: "PT1S", defaultWait: "PT1M", ...options.idempotency },
    resourceTransactions: {
      default: { ...databases, timeout: "PT2M", lockTimeout: "PT1M", ...policy },
      ...(isEager && { eager: { ...databases, timeout: "PT0.2S" } }),
      ...options.resourceTransactions,
    },
  });
}

export async function withRuntime<Result>(
  places: Parameters<typeof start>[0],
  setup: Setup,
  action: (runtime: Awaited<ReturnType<typeof start>>) => Promise<Result>,
): Promise<Result> {
  const runtime = await start(places, setup);
  try {
    return await action(runtime);
  } finally {
    await runtime.close();
  }
}
