import { StoreUnavailableError } from "../../../runtime/errors.js";
import type { Decision, DecisionLog, Proposal } from "../../../runtime/two-phase/driver.js";
import { RowQueue, type Send } from "../connection/row-queue.js";
import type { Server } from "../connection/server.js";
import { plainArray, textArray } from "../sql/arrays.js";
import { IS_DURABLE } from "../sql/fragments.js";

const UPKEEP_BATCH = 2000;

/** The coordinator's table of decisions. A decision is one insert, which commit and abort race for. */
export class DecisionTable implements DecisionLog {
  readonly #server: Server;
  readonly #schema: string;
  readonly #proposals: RowQueue<Proposal, boolean>;

  constructor(server: Server, quotedSchema: string) {
    this.#server = server;
    this.#schema = quotedSchema;
    this.#proposals = new RowQueue<Proposal, boolean>(server, {
      lanes: 2,
      id: ({ transactionId }) => transactionId,
      run: (proposals, send) => this.#decide(proposals, send),
    });
  }

  decide(proposal: Proposal): Promise<boolean> {
    return this.#proposals.add(proposal);
  }

  async read(ids: readonly string[]): Promise<Decision[]> {
    return ids.length === 0 ? [] : await this.#select("id = any($1)", [plainArray(ids, String)]);
  }

  unconfirmed(policy: string, site: string): Promise<Decision[]> {
    return this.#select("policy = $1 and confirmed_at is null and verdict = 'commit' and sites ? $2", [policy, site]);
  }

  /** As a number, which no session setting changes. */
  async clock(): Promise<string> {
    const { rows } = await this.#server.execute({ text: "select extract(epoch from clock_timestamp())" });
    return String(rows[0]?.[0]);
  }

  async tidy(
    policy: string,
    scannedAt: string,
    reached: readonly string[],
    pending: readonly string[],
  ): Promise<boolean> {
    const { rows } = await this.#server.execute({
      text: `select ${this.#schema}.tidy_decisions($1, to_timestamp($2), $3, $4, ${UPKEEP_BATCH})`,
      values: [policy, scannedAt, JSON.stringify(reached), plainArray(pending, String)],
    });
    return rows[0]?.[0] === "t";
  }

  async #decide(proposals: Proposal[], send: Send): Promise<(boolean | Promise<boolean>)[]> {
    const { rows, isRepeat } = await send({
      text: `select ${this.#schema}.decide($1, $2, $3, $4, $5)`,
      values: [
        plainArray(proposals, (proposal) => proposal.transactionId),
        plainArray(proposals, (proposal) => proposal.verdict),
        plainArray(proposals, (proposal) => proposal.policy),
        textArray(proposals, (proposal) => proposal.tenant),
        textArray(proposals, (proposal) => JSON.stringify(proposal.sites)),
      ],
      isFrequent: true,
    });
    const committed = new Set(rows.map(([id]) => id));
    return proposals.map(({ transactionId, mayBeDecided }) =>
      isRepeat || mayBeDecided ? this.#rewrite(transactionId) : committed.has(transactionId),
    );
  }

  /**
   * A decision whose commit went unheard can be seen before it has reached a synchronous standby, and a failover would
   * then reverse it. A read never waits for the standby, but a write does.
   */
  async #rewrite(transactionId: string): Promise<boolean> {
    const { rows } = await this.#server.execute({
      text: `update ${this.#schema}.decisions set verdict = verdict where id = $1 and ${IS_DURABLE} returning verdict`,
      values: [transactionId],
    });
    if (rows.length === 0) throw new StoreUnavailableError(`The decision on ${transactionId} was lost in a failover.`);
    return rows[0]?.[0] === "commit";
  }

  async #select(condition: string, values: (string | Buffer)[]): Promise<Decision[]> {
    const text = `select id, policy, tenant, verdict from ${this.#schema}.decisions where ${condition}`;
    const { rows } = await this.#server.execute({ text, values });
    return rows.map(([id, policy, tenant, verdict]) => ({
      transactionId: String(id),
      policy: String(policy),
      tenant: tenant ?? undefined,
      isCommitted: verdict === "commit",
    }));
  }
}
