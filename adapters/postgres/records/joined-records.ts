import { LimitExceededError, StoreUnavailableError } from "../../../runtime/errors.js";
import type { JoinedRecords } from "../../../runtime/operations/store.js";
import type { Attempt, Settlement, StoredRecord } from "../../../runtime/records/store.js";
import { UNSEEN_CLAIM } from "../../../runtime/records/store-rules.js";
import { MAX_TIMER_MS } from "../../../runtime/support/time.js";
import type { Driver } from "../../../runtime/transactions/driver.js";
import type { Server } from "../connection/server.js";
import { isConflict } from "../sql/sql-state.js";
import type { LocalConnection } from "../transactions/local-connection.js";
import { bytes, description, numeral, toStoredRecord } from "./columns.js";

/** Each takes a slot in the server's lock table, and a full table fails other connections too. */
const MAX_JOINED_KEYS = 1000;
const MAX_BEGINS = 5;
const CLIENT_CHECK_MS = 250;

/** A joined claim is an advisory lock, sent with BEGIN where it can be. The record is written once, with COMMIT. */
export class PostgresJoinedRecords implements JoinedRecords {
  readonly #claimText: string;
  readonly #settleText: string;

  constructor(
    readonly database: Driver & Server,
    quotedSchema: string,
  ) {
    // The function has the server end a transaction that idles for a lease. These do the same where the owner has
    // frozen with a reply on its way, has died in a statement, or has timed out behind a proxy that drops cancels.
    const limits = [
      "set_config('tcp_user_timeout', $3, true)",
      ...(database.watchesClients
        ? [`set_config('client_connection_check_interval', '${CLIENT_CHECK_MS}', true)`]
        : []),
      "case current_setting('statement_timeout') when '0' then set_config('statement_timeout', $4, true) end",
    ];
    this.#claimText = `select *, case when id is null then concat_ws(' ', current_setting('transaction_read_only'), ${limits.join(", ")}) end
      from ${quotedSchema}.claim_joined($1, $2, $3)`;
    this.#settleText = `select ${quotedSchema}.complete_joined($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`;
  }

  async claim(connection: LocalConnection, { request }: Attempt): Promise<StoredRecord | undefined> {
    const { id } = request.identity;
    if (connection.lockedIds.size >= MAX_JOINED_KEYS && !connection.lockedIds.has(id)) {
      throw new LimitExceededError(`One transaction can hold ${MAX_JOINED_KEYS} joined keys. Use smaller batches.`);
    }
    connection.lockedIds.add(id);
    const limits = [request.lease, connection.timeout].map((ms) => String(Math.min(ms, MAX_TIMER_MS)));
    const values = [id, request.fingerprint, ...limits];
    for (let begins = 0; begins < MAX_BEGINS; begins++) {
      try {
        const [row] = (await connection.sendOwn({ text: this.#claimText, values, isFrequent: true })).rows;
        if (row?.[0]) return toStoredRecord(row);
        if (row?.at(-1)?.startsWith("on")) throw refuseReadOnly(connection);
        connection.keepAlive(request.lease);
        return undefined;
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

/** BEGIN and an advisory lock both succeed on a standby, where the body would run with no hope of a record. */
function refuseReadOnly(connection: LocalConnection): Error {
  const error = new StoreUnavailableError("A key cannot be claimed: the database is read-only, as a standby is.");
  connection.interrupt(error);
  return error;
}
