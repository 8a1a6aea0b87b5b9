import { LimitExceededError } from "../../../runtime/errors.js";
import type { JoinedRecords } from "../../../runtime/operations/store.js";
import type { Attempt, Settlement, StoredRecord } from "../../../runtime/records/store.js";
import { UNSEEN_CLAIM } from "../../../runtime/records/store-rules.js";
import { MAX_TIMER_MS } from "../../../runtime/support/time.js";
import type { Driver } from "../../../runtime/transactions/driver.js";
import { isConflict } from "../sql/sql-state.js";
import type { LocalConnection } from "../transactions/local-connection.js";
import { bytes, description, numeral, toStoredRecord } from "./columns.js";

/** Each takes a slot in the server's lock table, and a full table fails other connections too. */
const MAX_JOINED_KEYS = 1000;
const MAX_BEGINS = 5;

/** A joined claim is an advisory lock, sent with BEGIN where it can be. The record is written once, with COMMIT. */
export class PostgresJoinedRecords implements JoinedRecords {
  readonly #claimText: string;
  readonly #settleText: string;

  constructor(
    readonly database: Driver,
    quotedSchema: string,
  ) {
    this.#claimText = `select * from ${quotedSchema}.claim_joined($1, $2, $3)`;
    this.#settleText = `select ${quotedSchema}.complete_joined($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`;
  }

  async claim(connection: LocalConnection, { request }: Attempt): Promise<StoredRecord | undefined> {
    const { id } = request.identity;
    if (connection.lockedIds.size >= MAX_JOINED_KEYS && !connection.lockedIds.has(id)) {
      throw new LimitExceededError(`One transaction can hold ${MAX_JOINED_KEYS} joined keys. Use smaller batches.`);
    }
    connection.lockedIds.add(id);
    const values = [id, request.fingerprint, String(Math.min(request.lease, MAX_TIMER_MS))];
    for (let begins = 0; begins < MAX_BEGINS; begins++) {
      try {
        const [row] = (await connection.sendOwn({ text: this.#claimText, values, isFrequent: true })).rows;
        return row?.[0] ? toStoredRecord(row) : undefined;
      } catch (error) {
        // The record was committed after the snapshot was taken. A transaction that begins anew will see it.
        if (connection.isTouched || !isConflict(error)) throw error;
      }
    }
    return UNSEEN_CLAIM;
  }

  settle(connection: LocalConnection, attempt: Attempt, { state, payload }: Settlement): void {
    const { identity, fingerprint, ttl } = attempt.request;
    const values = [
      identity.id,
      fingerprint,
      attempt.owner,
      state,
      numeral(ttl),
      bytes(payload),
      ...description(attempt),
    ];
    connection.sendWithCommit({ text: this.#settleText, values, isFrequent: true });
  }
}
