import type { Content } from "../../runtime/codecs/content.js";
import type { Attempt, Settlement, Stake, StoredRecord, TransactionalRecords } from "../../runtime/records/store.js";
import { bytesArray, textArray } from "../../runtime/sql/arrays.js";
import { Batcher } from "../../runtime/sql/batcher.js";
import { MAX_TIMER_MS } from "../../runtime/support/time.js";
import type { Database, Reply, Statement } from "../../runtime/transactions/database.js";
import { bytes, description, ids, numeral, owners, ownersIn, toStoredRecord } from "./columns.js";

interface Staking extends Attempt {
  readonly payload: Content | null;
  readonly stake: Stake;
}

/** The records that follow a transaction: those written in one, and those staked on a two-phase decision. */
export class PostgresTransactionalRecords implements TransactionalRecords {
  readonly #schema: string;
  readonly #claimText: string;
  readonly #settleText: string;
  readonly #stakings = new Batcher({
    lanes: 1,
    run: (stakings: Staking[]) => this.#stakeAll(stakings),
    bytes: ({ payload }) => payload?.length ?? 0,
  });

  constructor(
    readonly database: Database,
    quotedSchema: string,
  ) {
    this.#schema = quotedSchema;
    this.#claimText = `select * from ${quotedSchema}.claim_joined($1, $2, $3)`;
    this.#settleText = `select ${quotedSchema}.complete_joined($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`;
  }

  joinedClaim({ request }: Attempt, idleLimit: number): Statement {
    const limit = String(Math.min(idleLimit, MAX_TIMER_MS));
    return { text: this.#claimText, values: [request.identity.id, request.fingerprint, limit], isFrequent: true };
  }

  readJoinedClaim({ rows: [row] }: Reply): StoredRecord | undefined {
    return row?.[0] ? toStoredRecord(row) : undefined;
  }

  joinedSettle(attempt: Attempt, { state, payload }: Settlement): Statement {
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
    return { text: this.#settleText, values, isFrequent: true };
  }

  stake({ request, owner }: Attempt, payload: Content | null, stake: Stake): Promise<boolean> {
    return this.#stakings.add({ request, owner, payload, stake });
  }

  async listStakes(coordinator: string): Promise<(Stake & { readonly age: number })[]> {
    const { rows } = await this.database.execute({
      text: `select stake, (extract(epoch from clock_timestamp()) - (stake ->> 'at')::numeric) * 1000
             from ${this.#schema}.records where purge_at = 'infinity' and state = 'staked' and stake ->> 'coordinator' = $1`,
      values: [coordinator],
    });
    return rows.map(([stake, age]) => ({ ...JSON.parse(String(stake)), age: Number(age) }));
  }

  async settleStake(transactionId: string, isCommitted: boolean): Promise<void> {
    await this.database.execute({
      text: `select ${this.#schema}.settle_stake($1, $2)`,
      values: [transactionId, String(isCommitted)],
    });
  }

  async #stakeAll(stakings: Staking[]): Promise<boolean[]> {
    const reply = await this.database.execute({
      text: `select ${this.#schema}.stake($1, $2, $3, $4)`,
      values: [
        ids(stakings),
        owners(stakings),
        textArray(stakings, ({ stake, request }) => JSON.stringify({ ...stake, ttl: request.ttl })),
        bytesArray(stakings, ({ payload }) => payload),
      ],
      isFrequent: true,
    });
    const staked = ownersIn(reply);
    return stakings.map(({ owner }) => staked.has(owner));
  }
}
