import type { Content } from "../../../runtime/codecs/content.js";
import type { Attempt, PendingDecision, TwoPhaseRecords } from "../../../runtime/records/store.js";
import { lastingId } from "../connection/lasting-id.js";
import { RowQueue, type Send } from "../connection/row-queue.js";
import type { Server } from "../connection/server.js";
import { bytesArray, textArray } from "../sql/arrays.js";
import { idOf, ids, owners, ownersIn } from "./columns.js";

interface Awaiting extends Attempt {
  readonly payload: Content | null;
  readonly decision: PendingDecision;
}

/** The records that await a two-phase decision. The schema's word for that is "staked". */
export class AwaitingRecords implements TwoPhaseRecords {
  readonly isExclusive: boolean;
  readonly #server: Server;
  readonly #schema: string;
  readonly #results: RowQueue<Awaiting, boolean>;

  constructor(server: Server, quotedSchema: string) {
    this.isExclusive = server.isSingleSession;
    this.#server = server;
    this.#schema = quotedSchema;
    this.#results = new RowQueue<Awaiting, boolean>(server, {
      lanes: 1,
      id: idOf,
      bytes: ({ payload }) => payload?.length ?? 0,
      run: (results, send) => this.#storeAll(results, send),
    });
  }

  lastingId(): Promise<string> {
    return lastingId(this.#server, this.#schema);
  }

  awaitDecision({ request, owner }: Attempt, payload: Content | null, decision: PendingDecision): Promise<boolean> {
    return this.#results.add({ request, owner, payload, decision });
  }

  async listAwaiting(coordinator: string): Promise<(PendingDecision & { readonly age: number })[]> {
    const { rows } = await this.#server.execute({
      text: `select stake, (extract(epoch from clock_timestamp()) - (stake ->> 'at')::numeric) * 1000
             from ${this.#schema}.records where purge_at = 'infinity' and state = 'staked' and stake ->> 'coordinator' = $1`,
      values: [coordinator],
    });
    return rows.map(([decision, age]) => ({ ...JSON.parse(String(decision)), age: Number(age) }));
  }

  async applyDecision(transactionId: string, isCommitted: boolean): Promise<void> {
    await this.#server.execute({
      text: `select ${this.#schema}.settle_stake($1, $2)`,
      values: [transactionId, String(isCommitted)],
    });
  }

  async #storeAll(results: Awaiting[], send: Send): Promise<boolean[]> {
    const reply = await send({
      text: `select ${this.#schema}.stake($1, $2, $3, $4)`,
      values: [
        ids(results),
        owners(results),
        textArray(results, ({ decision, request }) => JSON.stringify({ ...decision, ttl: request.ttl })),
        bytesArray(results, ({ payload }) => payload),
      ],
      isFrequent: true,
    });
    const stored = ownersIn(reply);
    return results.map(({ owner }) => stored.has(owner));
  }
}
