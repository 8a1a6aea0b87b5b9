import { Call } from "./call.js";
import type { Savepoint } from "./driver.js";
import { Frame } from "./frame.js";
import type { Ending, Hook } from "./hook.js";
import type { LocalFrame } from "./local-transaction.js";

/**
 * Runs `body` in a savepoint under `parent`. Nothing else of the parent's runs meanwhile, so a rollback undoes this
 * body's work alone. It drops the savepoint's callbacks, unless `reportsRollback` has them hear of it later.
 */
export function inSavepoint<Result>(
  parent: LocalFrame,
  body: () => Promise<Result>,
  { reportsRollback } = { reportsRollback: false },
): Promise<Result> {
  return parent.exclusively(async () => {
    // While this call runs, the parent cannot commit half of the savepoint's work.
    const call = new Call();
    call.noteUse(parent.transaction);
    try {
      const frame = new Frame(parent.transaction, parent);
      const savepoint = await parent.transaction.connection.savepoint();
      try {
        frame.assertOpen();
        const result = await frame.run(body);
        await release(frame, parent, savepoint);
        return result;
      } catch (cause) {
        const ending: Ending = { outcome: "rolled-back", cause };
        await rollBack(frame, parent, savepoint);
        const callbacks = await frame.runAfterEnd(ending);
        if (reportsRollback) for (const callback of callbacks) parent.enlist(reporting(ending, callback));
        throw cause;
      }
    } finally {
      call.close();
    }
  });
}

async function release(frame: LocalFrame, parent: LocalFrame, savepoint: Savepoint): Promise<void> {
  frame.close();
  parent.assertOpen();
  frame.assertMayCommit();
  await savepoint.release().catch((error) => {
    const cause = frame.transaction.connection.failure ?? error;
    throw frame.markRollbackOnly("a statement in its savepoint had failed", cause);
  });
  parent.assertOpen();
  for (const hook of frame.takeHooks()) parent.enlist(hook);
}

async function rollBack(frame: LocalFrame, parent: LocalFrame, savepoint: Savepoint): Promise<void> {
  frame.close();
  // A parent that closed first has rolled this savepoint away. Naming it now would fail someone else's work.
  if (parent.isClosed) return;
  await savepoint.rollback().catch((error) => parent.markRollbackOnly("a savepoint could not be rolled back", error));
}

/** Tells `callback` of its savepoint's ending once the whole transaction has ended, either way. */
function reporting(ending: Ending, callback: Hook): Hook {
  return {
    isCallback: true,
    afterEnd: ({ outcome }) => (outcome === "unknown" ? undefined : callback.afterEnd?.(ending)),
  };
}
