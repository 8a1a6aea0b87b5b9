import { currentContext } from "../context/context.js";
import { InvalidArgumentError, LimitExceededError, TransactionBoundaryError } from "../errors.js";
import { nameFault } from "../plan/limits.js";
import { digest } from "../support/digest.js";
import type { Branch } from "./driver.js";
import type { ResourceTransaction } from "./resource-transaction.js";

const MAX_KEY_LENGTH = 1024;
const MAX_VALUE_BYTES = 16 * 1024 * 1024;
const MAX_OPERATIONS = 100_000;

/** Text values by key, kept per tenant in each participant. Each key that is touched stays locked until the end. */
export interface KeyValueContext {
  /** The value, as this transaction has left it so far, or undefined. It locks the key, even an absent one. */
  read(participant: string, key: string): Promise<string | undefined>;
  /** Locks the key and sets its value. Others see it once the transaction has committed. */
  write(participant: string, key: string, value: string): Promise<void>;
  /** Locks the key and removes it, if it is there. */
  delete(participant: string, key: string): Promise<void>;
  /** The id that `runtime.resourceTransactions(policy).status` takes. */
  transactionId(): string;
  /** Makes the transaction roll back, and its call reject with `TransactionRolledBackError`. */
  setRollbackOnly(): void;
}

export type ContextWith<Handle> = KeyValueContext & { connection(participant: string): Handle };

export function resourceContext<Handle>(
  transaction: ResourceTransaction,
  connect: (branch: Branch) => Handle,
): ContextWith<Handle> {
  const { root, tenant, protocol } = transaction;

  /** A body that catches the error of a failed operation must not commit the rest. */
  function refuse(error: unknown): never {
    root.markRollbackOnly("one of its operations failed", error);
    throw error;
  }

  function branchOf(participant: string): Branch {
    root.use();
    const overriding = currentContext().tenant;
    if (overriding !== undefined && overriding !== tenant) {
      refuse(new TransactionBoundaryError("A resource transaction belongs to one tenant, and was used as another."));
    }
    const branch = transaction.branch(participant);
    if (branch) return branch;
    const known = [...protocol.policy.participants.keys()].map((name) => JSON.stringify(name)).join(", ");
    const fault = `is not a participant of policy "${transaction.name}" (it has ${known})`;
    return refuse(new InvalidArgumentError(`${JSON.stringify(String(participant))} ${fault}.`));
  }

  async function operate<Result>(
    participant: string,
    key: string,
    action: (branch: Branch, id: string) => Promise<Result>,
  ): Promise<Result> {
    const branch = branchOf(participant);
    const fault = typeof key === "string" ? nameFault(key, MAX_KEY_LENGTH) : "is not a string";
    if (fault) refuse(new InvalidArgumentError(`A resource key ${fault}.`));
    if (++transaction.operations > MAX_OPERATIONS) {
      refuse(new LimitExceededError(`One resource transaction can read, write and delete ${MAX_OPERATIONS} times.`));
    }
    return await action(branch, digest(`${tenant ?? ""}\0${key}`)).catch(refuse);
  }

  function checkValue(value: unknown): void {
    root.use();
    if (typeof value !== "string" || value.includes("\0") || !value.isWellFormed()) {
      refuse(new InvalidArgumentError("A resource value must be well-formed text, with no NUL character."));
    }
    if (Buffer.byteLength(value) > MAX_VALUE_BYTES) {
      refuse(new LimitExceededError(`A resource value can be ${MAX_VALUE_BYTES} bytes long.`));
    }
  }

  const context: ContextWith<Handle> & { toJSON(): never } = {
    read: (participant, key) => operate(participant, key, (branch, id) => branch.read(id)),
    async write(participant, key, value) {
      checkValue(value);
      await operate(participant, key, (branch, id) => branch.write({ id, tenant, key, value }));
    },
    delete: (participant, key) => operate(participant, key, (branch, id) => branch.delete(id)),
    connection: (participant) => connect(branchOf(participant)),
    transactionId() {
      // A result that holds the id is true only if the transaction commits.
      if (!root.isClosed) root.use();
      return transaction.label.transactionId;
    },
    setRollbackOnly() {
      root.use();
      root.markRollbackOnly("setRollbackOnly() was called");
    },
    toJSON() {
      throw new TransactionBoundaryError("A transaction's context cannot be serialized: no other process can join it.");
    },
  };
  return Object.freeze(context);
}
