import { Call } from "../context/call.js";
import { currentContext } from "../context/context.js";
import { Frame } from "./frame.js";
import type { LocalFrame } from "./local-transaction.js";

let savepointCount = 0;

/**
 * Runs `body` in a savepoint under `parent`. Nothing else of the parent's runs meanwhile, so a rollback undoes this
 * body's work alone. It drops the savepoint's callbacks, unless `reportsRollback` keeps those for a rollback.
 */
export function inSavepoint<Result>(
  parent: LocalFrame,
  body: () => Promise<Result>,
  reportsRollback = false,
): Promise<Result> {
  return parent.exclusively(async () => {
    // While this call runs, the parent cannot commit half of the savepoint's work.
    const call = new Call(currentContext());
    call.noteUse(parent);
    try {
      return await new Savepoint(parent, reportsRollback).run(body);
    } finally {
      call.finish();
    }
  });
}

class Savepoint {
  readonly #name = `onceward_${++savepointCount}`;
  readonly #parent: LocalFrame;
  readonly #frame: Frame;
  readonly #reportsRollback: boolean;

  constructor(parent: LocalFrame, reportsRollback: boolean) {
    this.#parent = parent;
    this.#frame = new Frame(parent.transaction, parent);
    this.#reportsRollback = reportsRollback;
  }

  async run<Result>(body: () => Promise<Result>): Promise<Result> {
    await this.#send("savepoint");
    try {
      this.#frame.assertOpen();
      const result = await this.#frame.run(body);
      await this.#release();
      return result;
    } catch (cause) {
      await this.#rollback(cause);
      throw cause;
    }
  }

  async #release(): Promise<void> {
    const frame = this.#frame;
    const parent = this.#parent;
    frame.close();
    parent.assertOpen();
    if (frame.doom) throw frame.doom;
    await this.#send("release savepoint").catch((error) => {
      frame.markRollbackOnly("a statement in its savepoint had failed", parent.transaction.connection.failure ?? error);
      throw frame.doom;
    });
    parent.assertOpen();
    for (const dependent of frame.dependents.splice(0)) parent.dependents.push(dependent);
    for (const callback of frame.callbacks) parent.callbacks.push(callback);
  }

  async #rollback(cause: unknown): Promise<void> {
    this.#frame.close();
    // A parent that closed first has rolled this savepoint away. Naming it now would fail someone else's work.
    if (!this.#parent.isClosed) {
      await this.#send("rollback to savepoint", "release savepoint").catch((error) =>
        this.#parent.markRollbackOnly("a savepoint could not be rolled back", error),
      );
    }
    await this.#frame.settleDependents({ outcome: "rolled-back", cause });
    if (!this.#reportsRollback) return;
    for (const callback of this.#frame.callbacks.filter(({ on }) => on.includes("rolled-back"))) {
      this.#parent.callbacks.push({ ...callback, on: ["committed", "rolled-back"] });
    }
  }

  #send(...commands: string[]): Promise<unknown> {
    return this.#parent.transaction.connection.send(commands.map((command) => ({ text: `${command} ${this.#name}` })));
  }
}
