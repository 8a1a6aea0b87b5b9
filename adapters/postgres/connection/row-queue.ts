import { performance } from "node:perf_hooks";
import { Batcher } from "../../../runtime/records/batcher.js";
import { isDataFault, isRefusal } from "../sql/sql-state.js";
import type { Reply, Statement } from "../sql/statements.js";
import { metLock, untilUnlocked } from "./locks.js";
import type { Server } from "./server.js";

/** From this size an item would hold up the small ones round it, so it goes with the other large ones. */
const LARGE_BYTES = 32 * 1024;
/** After one batch has met a lock, the next do not wait for any: a transaction seldom locks only one row. */
const WARY_MS = 5000;
const MAX_REMEMBERED_LOCKS = 10_000;

export type Send = (statement: Statement) => Promise<Reply>;

interface RowStatement<Item, Result> {
  readonly lanes: number;
  readonly maxItems?: number;
  /** The row that an item writes. */
  id(item: Item): string;
  bytes?(item: Item): number;
  run(items: Item[], send: Send): Promise<(Result | Promise<Result>)[]>;
}

/** Batches one kind of write, so that no member holds up the rest: not a large one, nor one whose row is locked. */
export class RowQueue<Item, Result> {
  readonly #statement: RowStatement<Item, Result>;
  readonly #small: Batcher<Item, Result>;
  readonly #large: Batcher<Item, Result>;
  /** For the members of a batch that met a lock. It waits for none, and halves its batches to find the locked rows. */
  readonly #suspects: Batcher<Item, Result>;
  /** The rows whose last write met a lock. Their next goes with the suspects at once. */
  readonly #locked = new Set<string>();

  constructor(server: Server, statement: RowStatement<Item, Result>) {
    this.#statement = statement;
    let waryUntil = 0;
    const sendBatch: Send = (each) => server.executeOnce(each, performance.now() < waryUntil ? "never" : "briefly");
    const sendSuspects: Send = (each) => server.executeOnce(each, "never");
    const run = (items: Item[]): ReturnType<typeof statement.run> =>
      statement.run(items, sendBatch).catch((error) => {
        if (!metLock(error)) throw error;
        waryUntil = performance.now() + WARY_MS;
        return items.map((item) => this.#addSuspect(item));
      });
    this.#small = new Batcher({ ...statement, run, blame });
    this.#large = new Batcher({ ...statement, run, blame });
    this.#suspects = new Batcher({ ...statement, lanes: 1, run: (items) => statement.run(items, sendSuspects), blame });
  }

  add(item: Item): Promise<Result> {
    const statement = this.#statement;
    if (this.#locked.size > 0 && this.#locked.has(statement.id(item))) return this.#addSuspect(item);
    return ((statement.bytes?.(item) ?? 0) < LARGE_BYTES ? this.#small : this.#large).add(item);
  }

  async #addSuspect(item: Item): Promise<Result> {
    const id = this.#statement.id(item);
    if (this.#locked.size >= MAX_REMEMBERED_LOCKS) this.#locked.clear();
    this.#locked.add(id);
    const result = await untilUnlocked(() => this.#suspects.add(item));
    this.#locked.delete(id);
    return result;
  }
}

export function blame(error: unknown): "item" | "batch" | "store" {
  const { cause } = error as Error;
  if (isDataFault(cause) || metLock(error)) return "item";
  return isRefusal(cause) ? "batch" : "store";
}
