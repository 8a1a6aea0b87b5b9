import { CommitUnknownError, type TransactionTimeoutError } from "../errors.js";
import { currentFrames } from "./current-frames.js";
import type { Connection, Driver, TransactionPolicy } from "./driver.js";
import type { Frame } from "./frame.js";
import { type AnyFrame, Transaction } from "./transaction.js";

export type LocalFrame = Frame<LocalTransaction>;

/** One transaction on one connection. */
export class LocalTransaction extends Transaction {
  readonly kind = "local";
  readonly connection: Connection;

  constructor(readonly policy: TransactionPolicy) {
    super(policy.name, policy.timeout);
    this.connection = policy.database.connectionFor(this, policy);
  }

  covers(identity: string): boolean {
    return identity === this.policy.database.identity;
  }

  get isEnded(): boolean {
    return this.connection.isEnded;
  }

  get mayHaveWritten(): boolean {
    return this.connection.isUsed && !this.policy.readOnly;
  }

  protected commit(): Promise<void> {
    return this.connection.commit().catch((cause) => {
      throw cause instanceof CommitUnknownError ? cause : this.root.markRollbackOnly("it could not commit", cause);
    });
  }

  protected rollback(): Promise<void> {
    return this.connection.rollback();
  }

  protected interrupt(reason: TransactionTimeoutError): void {
    this.root.markRollbackOnlyWith(reason);
    this.connection.interrupt(reason);
  }
}

export function isLocal(frame: AnyFrame): frame is LocalFrame {
  return frame.transaction.kind === "local";
}

/** The innermost frame round the running code that a policy on `database` can join. It may have closed. */
export function frameOn({ identity, profile }: Driver): LocalFrame | undefined {
  return currentFrames().find(
    (frame): frame is LocalFrame =>
      isLocal(frame) && frame.transaction.covers(identity) && frame.transaction.policy.database.profile === profile,
  );
}
