import { Batcher } from "../../../runtime/records/batcher.js";
import type { Attempt } from "../../../runtime/records/store.js";
import { LockedRecordError, untilUnlocked } from "../connection/locks.js";
import { blame } from "../connection/row-queue.js";
import type { Server } from "../connection/server.js";
import { ids, leases, owners } from "./columns.js";

/** A heartbeat is due after a third of its lease. It may then wait for the batch before it, and for its own. */
const PATIENCES_PER_LEASE = 6;
const MIN_PATIENCE_MS = 250;

/** Heartbeats wait behind nothing: they have a connection of their own, and pass over a row that is locked. */
export class Renewals {
  readonly #server: Server;
  readonly #text: string;
  readonly #batcher = new Batcher({ lanes: 1, blame, run: (attempts: Attempt[]) => this.#renewAll(attempts) });

  constructor(server: Server, quotedSchema: string) {
    const owned = `${quotedSchema}.records where id = any($1) and owner = any($2) and state in ('running', 'staked')`;
    this.#server = server;
    // The snapshot is older than the renewal, so the second half also lists the records that were renewed.
    this.#text = `select ${quotedSchema}.renew(array(select id from ${owned} for no key update skip locked), $2, $3), true
      union all select owner, false from ${owned}`;
  }

  add(attempt: Attempt): Promise<boolean> {
    return untilUnlocked(() => this.#batcher.add(attempt));
  }

  async #renewAll(attempts: Attempt[]): Promise<(boolean | Promise<boolean>)[]> {
    const values = [ids(attempts), owners(attempts), leases(attempts)];
    const shortestLease = attempts.reduce((least, { request }) => Math.min(least, request.lease), Infinity);
    const patience = Math.max(MIN_PATIENCE_MS, shortestLease / PATIENCES_PER_LEASE);
    const { rows } = await this.#server.executeHeartbeat({ text: this.#text, values }, patience);
    const owned = new Set(rows.map(([owner]) => owner));
    const renewed = new Set(rows.flatMap(([owner, isRenewed]) => (isRenewed === "t" ? owner : [])));
    // Whoever has the lock may take the key over, or may leave it as it is.
    return attempts.map(
      ({ owner }) => renewed.has(owner) || (owned.has(owner) && Promise.reject(new LockedRecordError())),
    );
  }
}
