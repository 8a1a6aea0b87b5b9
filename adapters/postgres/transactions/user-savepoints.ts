import { TransactionBoundaryError } from "../../../runtime/errors.js";
import { currentCalls } from "../../../runtime/transactions/call.js";
import type { AnyFrame } from "../../../runtime/transactions/transaction.js";
import type { SavepointCommand } from "./sql-guard.js";

interface Mark {
  readonly name: string;
  readonly frame: AnyFrame;
  readonly reliances: number;
}

/**
 * Follows the savepoints that the application sets in raw SQL. They may not reach across one of the runtime's, nor
 * undo the writes of a protected call, whose record would then be committed without them.
 */
export class UserSavepoints {
  #marks: readonly Mark[] = [];

  /** Checks the commands of one query, and then sends it. */
  async follow<Result>(
    frame: AnyFrame,
    commands: readonly SavepointCommand[],
    send: () => Promise<Result>,
  ): Promise<Result> {
    const before = this.#marks;
    const after = commands.reduce((marks, command) => applied(marks, frame, command), before);
    try {
      const result = await send();
      this.#marks = after;
      return result;
    } catch (error) {
      // Any of the commands may not have run, so a name is taken for its older savepoint, which reaches further back.
      this.#marks = [...before, ...after.filter(({ name }) => !before.some((mark) => mark.name === name))];
      throw error;
    }
  }
}

function applied(marks: readonly Mark[], frame: AnyFrame, { action, name }: SavepointCommand): readonly Mark[] {
  const { reliances } = frame.transaction;
  if (action === "savepoint") return [...marks, { name, frame, reliances }];
  const index = marks.findLastIndex((mark) => mark.name === name && mark.frame === frame);
  const mark = marks[index];
  if (!mark) throw new TransactionBoundaryError(`No savepoint ${JSON.stringify(name)} was set at this level.`);
  if (action === "release") return marks.slice(0, index);
  if (mark.reliances === reliances && !hasConcurrentProtectedCall(frame)) return marks.slice(0, index + 1);

  const error = new TransactionBoundaryError(
    "ROLLBACK TO is refused: it would undo part of an @Idempotent or @Deduplicated call, and keep its record. " +
      'Call a method whose policy has nesting: "savepoint".',
  );
  frame.markRollbackOnly("a rollback to a savepoint was refused", error);
  throw error;
}

function hasConcurrentProtectedCall(frame: AnyFrame): boolean {
  const callers = currentCalls();
  return [...frame.runningCalls].some((call) => call.innerHook && call.hasUsed(frame) && !callers.includes(call));
}
