import type { Content } from "../../codecs/content.js";
import type { Attempt, Settlement, Stake, StoredRecord, TransactionalRecords } from "../../records/store.js";
import { bytesArray, plainArray, textArray } from "../../sql/arrays.js";
import { Batcher } from "../../sql/batcher.js";
import { MAX_TIMER_MS } from "../../support/time.js";
import type { Database, Reply, Statement } from "../../transactions/database.js";
import { descriptions, fingerprints, ids, owners, toStoredRecord } from "./columns.js";

interface Staking extends Attempt {
  readonly payload: Content | null;
  readonly stake: Stake;
}

/** The records that follow a transaction: those written in one, and those staked on a two-phase decision. */
export class PostgresTransactionalRecords implements TransactionalRecords {
  readonly #schema: string;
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
  }

  joinedClaim({ request }: Attempt, idleLimit: number): Statement {
    // A time-out that fires inside PGlite brings down the process.
    const limit = this.database.isSingleSession ? null : String(Math.min(idleLimit, MAX_TIMER_MS));
    return {
      text: `select * from ${this.#schema}.claim_joined($1, $2, $3)`,
      values: [request.identity.id, request.fingerprint, limit],
    };
  }

  readJoinedClaim({ rows: [row] }: Reply): StoredRecord | undefined {
    return row && toStoredRecord(row);
  }

  joinedSettle(entries: readonly (readonly [Attempt, Settlement])[]): Statement {
    const attempts = entries.map(([attempt]) => attempt);
    return {
      text: `select ${this.#schema}.complete_joined($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
      values: [
        ids(attempts),
        fingerprints(attempts),
        owners(attempts),
        plainArray(entries, ([, { state }]) => state),
        plainArray(attempts, ({ request }) => request.ttl),
        bytesArray(entries, ([, { payload }]) => payload),
        ...descriptions(attempts),
      ],
    };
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
    const { rows } = await this.database.execute({
      text: `select ${this.#schema}.stake($1, $2, $3, $4)`,
      values: [
        ids(stakings),
        owners(stakings),
        textArray(stakings, ({ stake, request }) => JSON.stringify({ ...stake, ttl: request.ttl })),
        bytesArray(stakings, ({ payload }) => payload),
      ],
    });
    const staked = new Set(rows.flat());
    return stakings.map(({ owner }) => staked.has(owner));
  }
}
