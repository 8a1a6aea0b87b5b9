import { currentContext } from "../context/context.js";
import {
  InvalidArgumentError,
  LimitExceededError,
  OncewardError,
  StoreUnavailableError,
  TransactionBoundaryError,
} from "../errors.js";
import { nameFault } from "../plan/limits.js";
import { digest } from "../support/digest.js";
import { messageOf } from "../support/warn.js";
import type { KyselyFactory } from "../transactions/kysely.js";
import type { ResourceContext } from "../transactions/managed-transaction.js";
import { isRefusal } from "../transactions/sql-state.js";
import type { Branch } from "./branch.js";
import type { ResourceTransaction } from "./resource-transaction.js";

const MAX_KEY_LENGTH = 1024;
const MAX_VALUE_BYTES = 16 * 1024 * 1024;
const MAX_OPERATIONS = 100_000;

export function resourceContext(transaction: ResourceTransaction, kysely: () => KyselyFactory): ResourceContext {
  const { root, tenant, protocol } = transaction;
  const schema = protocol.quotedSchema;

  /** A failed operation dooms the transaction, so that a body which catches the error cannot commit the rest. */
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

  async function operate(
    participant: string,
    key: string,
    text: string,
    ...values: (string | null)[]
  ): Promise<string | undefined> {
    const branch = branchOf(participant);
    const fault = typeof key === "string" ? nameFault(key, MAX_KEY_LENGTH) : "is not a string";
    if (fault) refuse(new InvalidArgumentError(`A resource key ${fault}.`));
    if (++transaction.operations > MAX_OPERATIONS) {
      refuse(new LimitExceededError(`One resource transaction can read, write and delete ${MAX_OPERATIONS} times.`));
    }
    const id = digest(`${tenant ?? ""}\0${key}`);
    try {
      const { rows } = await branch.send({
        text,
        values: [id, ...values],
        isFrequent: true,
      });
      return rows[0]?.[0] ?? undefined;
    } catch (cause) {
      if (cause instanceof OncewardError || isRefusal(cause)) refuse(cause);
      refuse(new StoreUnavailableError(`Participant "${participant}" did not answer: ${messageOf(cause)}.`, { cause }));
    }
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

  const context: ResourceContext & { toJSON(): never } = {
    read: (participant, key) => operate(participant, key, `select ${schema}.read_resource($1)`),
    async write(participant, key, value) {
      checkValue(value);
      const upsert = `insert into ${schema}.resources values ($1, $2, $3, $4) on conflict (id) do update set value = $4`;
      await operate(participant, key, upsert, tenant ?? null, key, value);
    },
    async delete(participant, key) {
      await operate(participant, key, `select ${schema}.delete_resource($1)`);
    },
    connection: (participant) => branchOf(participant).connection.handle(kysely().onConnection) as never,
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
