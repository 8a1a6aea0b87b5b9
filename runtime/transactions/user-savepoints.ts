import { TransactionBoundaryError } from "../errors.js";
import type { Frame } from "./frame.js";
import type { SavepointCommand } from "./sql-guard.js";

interface Mark {
  readonly name: string;
  readonly frame: Frame;
  readonly keysUsed: number;
}

/**
 * Follows the savepoints that the application sets in raw SQL. They may not reach across one of the runtime's, nor
 * undo the writes of a protected call, whose record would then be committed without them.
 */
export class UserSavepoints {
  readonly #marks: Mark[] = [];

  admit(frame: Frame, { action, name }: SavepointCommand): void {
    const keysUsed = frame.transaction.keys.changes;
    if (action === "savepoint") {
      this.#marks.push({ name, frame, keysUsed });
      return;
    }
    const index = this.#marks.findLastIndex((mark) => mark.name === name && mark.frame === frame);
    const mark = this.#marks[index];
    if (!mark) throw new TransactionBoundaryError(`No savepoint ${JSON.stringify(name)} was set at this level.`);
    if (action === "rollback" && mark.keysUsed !== keysUsed) {
      const error = new TransactionBoundaryError(
        "ROLLBACK TO is refused: it would undo part of an @Idempotent or @Deduplicated call, and keep its record. " +
          'Call a method whose policy has nesting: "savepoint".',
      );
      frame.markRollbackOnly("a rollback to a savepoint was refused", error);
      throw error;
    }
    this.#marks.length = action === "rollback" ? index + 1 : index;
  }
}
