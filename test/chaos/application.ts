import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Hono } from "hono";
import type { Kysely } from "kysely";
import {
  type Database,
  Deduplicated,
  type IdempotencyKey,
  Idempotent,
  JdbcTransaction,
  managedConnection,
  managedTransaction,
  type OncewardOptions,
  ResourceTransaction,
  withTenant,
} from "onceward";
import { idempotent } from "onceward/hono";
import type { Journal } from "./journal.js";
import { type Answer, type Call, LEASE_MS, nameOf, type Operation } from "./operations.js";

interface Ledger {
  debits: { token: string };
  credits: { token: string };
}

class PlannedError extends Error {
  readonly code = "PLANNED";
}

/** A final error, which carries its token as a result would. */
class DeclinedError extends Error {}

const connections = managedConnection<Ledger>();
const transfers = managedTransaction();
const running = new AsyncLocalStorage<{ readonly call: Call; ran?: string }>();

/** Every body: `before`, some work that may fail, then `after`. */
async function body(before?: (token: string) => unknown, after?: (token: string) => unknown): Promise<string> {
  const current = running.getStore() as { call: Call; ran?: string };
  const token = `${nameOf(current.call)}#${randomUUID()}`;
  current.ran = token;
  await before?.(token);
  await sleep(current.call.workMs);
  if (current.call.throws) throw new PlannedError();
  await after?.(token);
  return token;
}

function post(debited: Kysely<Ledger>, credited = debited): Promise<string> {
  return body(
    (token) => debited.insertInto("debits").values({ token }).execute(),
    (token) => credited.insertInto("credits").values({ token }).execute(),
  );
}

/** Also moves one unit between two contended balances, whose sum must stay 0. */
async function transfer(key: string): Promise<string> {
  const current = transfers.get();
  const account = key.slice(-2);
  await current.write("home", account, String(Number((await current.read("home", account)) ?? 0) - 1));
  await current.write("away", account, String(Number((await current.read("away", account)) ?? 0) + 1));
  return await post(current.connection("home"), current.connection("away"));
}

const web = new Hono()
  .post("/", idempotent({ scope: "endpoint" }), async (context) => context.json({ token: await body() }))
  .onError((error, context) => context.json({ code: (error as PlannedError).code }, 500));

/** What each worker serves: one method for each way to use the annotations. */
export class Application implements Record<Operation, (key: string) => Promise<string>> {
  readonly #journal: Journal;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  options(home: Database, away: Database): OncewardOptions {
    const lease = `PT${LEASE_MS / 1000}S`;
    return {
      store: home,
      idempotency: { defaultLease: lease, defaultWait: "PT0.1S" },
      deduplication: { default: { finalErrors: [DeclinedError] }, transactional: { effects: "transactional" } },
      transactions: { serializable: { isolation: "serializable", retries: 3 } },
      resourceTransactions: {
        default: { coordinator: home, participants: { home, away }, timeout: lease, lockTimeout: "PT0.3S" },
      },
      http: { caller: "shared", tenant: ({ req }) => req.header("Tenant") },
      listeners: [
        ({ reason }) => {
          const token = running.getStore()?.ran;
          if (token && (reason === "lease-lost" || reason === "not-recorded")) this.#journal.note("unrecorded", token);
        },
      ],
    };
  }

  async answer(call: Call): Promise<Answer> {
    const current: { call: Call; ran?: string } = { call };
    try {
      const token = await running.run(current, () => withTenant(call.tenant, () => this[call.operation](call.key)));
      return { token, ran: current.ran };
    } catch (error) {
      if (error instanceof DeclinedError) return { token: error.message, ran: current.ran };
      return { error: error.code ?? `${error.name}: ${error.message}`, ran: current.ran };
    }
  }

  async endpoint(key: string): Promise<string> {
    const headers = { "Idempotency-Key": key, Tenant: String(running.getStore()?.call.tenant) };
    const response = await web.request("/", { method: "POST", headers });
    const { token, code } = (await response.json()) as { token: string; code: string };
    if (response.ok) return token;
    throw Object.assign(new Error(), { code: response.status === 500 ? code : `HTTP_${response.status}` });
  }

  @Idempotent({ key: "#key", codec: "json" })
  async idempotent(key: string): Promise<string> {
    return await body();
  }

  @JdbcTransaction
  @Idempotent({ key: "#key", codec: "json" })
  async joined(key: string): Promise<string> {
    return await post(connections.get());
  }

  @JdbcTransaction({ policy: "serializable" })
  @Idempotent({ key: "#key", codec: "json" })
  async joinedSerializable(key: string): Promise<string> {
    return await post(connections.get());
  }

  @JdbcTransaction
  async joinedToCaller(key: string): Promise<string> {
    return await this.#joining(key);
  }

  @Idempotent({ key: "#key", codec: "json", completion: "join-transaction" })
  async #joining(key: string): Promise<string> {
    return await post(connections.get());
  }

  @JdbcTransaction
  @Idempotent({ key: "#key", codec: "json", completion: "autonomous" })
  async autonomousInTransaction(key: string): Promise<string> {
    return await post(connections.get());
  }

  @Deduplicated
  async deduplicated(key: IdempotencyKey): Promise<string> {
    const token = await body((effect) => this.#journal.note("effect", effect));
    if (key.endsWith("0")) throw new DeclinedError(token);
    return token;
  }

  @JdbcTransaction
  @Deduplicated({ policy: "transactional" })
  async deduplicatedTransactional(key: IdempotencyKey): Promise<string> {
    return await post(connections.get());
  }

  @JdbcTransaction
  async transaction(): Promise<string> {
    return await post(connections.get());
  }

  @ResourceTransaction
  async transfer(key: string): Promise<string> {
    return await transfer(key);
  }

  @ResourceTransaction
  @Idempotent({ key: "#key", codec: "json" })
  async idempotentTransfer(key: string): Promise<string> {
    return await transfer(key);
  }

  @ResourceTransaction
  @Deduplicated
  async deduplicatedTransfer(key: IdempotencyKey): Promise<string> {
    return await transfer(key);
  }
}
