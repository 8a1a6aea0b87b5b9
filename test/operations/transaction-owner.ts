import { configure, Deduplicated, type IdempotencyKey, Idempotent, JdbcTransaction } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";
import { POLICIES, write } from "../transactions/ledger.js";

export const OPTIONS = {
  deduplication: { rows: { effects: "transactional" }, outside: {} },
  transactions: POLICIES,
} as const;

/** One body under each kind of protection. `step` hears how far it has come. */
export class CrashingLedger {
  constructor(readonly step: (name: string) => Promise<unknown>) {}

  @JdbcTransaction()
  @Idempotent({ key: "#key", codec: "json" })
  async joined(key: string): Promise<string> {
    return await this.#work(key);
  }

  @JdbcTransaction({ policy: "serializable" })
  @Idempotent({ key: "#key", codec: "json" })
  async serializable(key: string): Promise<string> {
    return await this.#work(key);
  }

  @JdbcTransaction()
  @Idempotent({ key: "#key", codec: "json", completion: "autonomous" })
  async autonomous(key: string): Promise<string> {
    return await this.#work(key);
  }

  @JdbcTransaction()
  @Deduplicated({ policy: "rows" })
  async transactional(key: IdempotencyKey): Promise<string> {
    return await this.#work(key);
  }

  @JdbcTransaction()
  @Deduplicated({ policy: "outside" })
  async external(key: IdempotencyKey): Promise<string> {
    return await this.#work(key);
  }

  async #work(key: string): Promise<string> {
    await this.step("before");
    await write(`${key} 1`);
    await this.step("within");
    await write(`${key} 2`);
    await this.step("after");
    return `${key} by ${process.pid}`;
  }
}

/** Starts the calls that its parent lists. Each stops at its `stopAt` until told to go on. */
async function main(): Promise<void> {
  const { settings, send, next } = parent();
  const store = postgres({ connectionString: settings.url, max: 30 });
  const runtime = await configure({ ...OPTIONS, store, idempotency: { defaultLease: settings.lease } });
  const resumed = next("resume");
  for (const { method, key, stopAt } of settings.calls) {
    const step = async (name: string) => name === stopAt && (await send(`stopped ${key}`).then(() => resumed));
    const call = () => new CrashingLedger(step)[method](key);
    const level = method === "serializable" ? method : "default";
    const outcome = stopAt === "returned" ? runtime.transaction(level, () => call().then(() => step(stopAt))) : call();
    outcome.then(
      (value) => send(`ended ${key}`, { value }),
      (error) => send(`ended ${key}`, { error: error.name }),
    );
  }
}

if (require.main === module) void main();
