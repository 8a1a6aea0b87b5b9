import { plainArray, textArray } from "../sql/arrays.js";
import { Batcher } from "../sql/batcher.js";
import type { Database } from "../transactions/database.js";
import type { Label } from "./label.js";

const UPKEEP_BATCH = 2000;

export interface Proposal extends Omit<Label, "timeout"> {
  /** `abort` comes from the owner, which will not go on to commit. `presumed-abort` comes from recovery. */
  readonly verdict: "commit" | "abort" | "presumed-abort";
  /** The tags of those that must confirm a commit. */
  readonly sites: readonly string[];
}

interface Decision extends Omit<Label, "timeout"> {
  readonly isCommitted: boolean;
}

/** The coordinator's table of decisions. A decision is one insert, which commit and abort race for. */
export class DecisionLog {
  readonly #database: Database;
  readonly #schema: string;
  readonly #proposals = new Batcher<Proposal, boolean>({ lanes: 2, run: (proposals) => this.#decide(proposals) });

  constructor(database: Database, quotedSchema: string) {
    this.#database = database;
    this.#schema = quotedSchema;
  }

  /** Records the proposal unless there is a decision already, and says whether the decision is to commit. */
  decide(proposal: Proposal): Promise<boolean> {
    return this.#proposals.add(proposal);
  }

  async read(ids: readonly string[]): Promise<Decision[]> {
    return ids.length === 0 ? [] : await this.#select("id = any($1)", [plainArray(ids, String)]);
  }

  /** Whether each transaction is committed, by id. An undecided one is absent. */
  async verdicts(transactions: readonly Pick<Label, "transactionId">[]): Promise<Map<string, boolean>> {
    const decisions = await this.read(transactions.map(({ transactionId }) => transactionId));
    return new Map(decisions.map(({ transactionId, isCommitted }) => [transactionId, isCommitted]));
  }

  /** The commits that `site` may not have finished. */
  unconfirmed(policy: string, site: string): Promise<Decision[]> {
    return this.#select("policy = $1 and confirmed_at is null and verdict = 'commit' and sites ? $2", [policy, site]);
  }

  /** The coordinator's time, as a number that no session setting changes. */
  async clock(): Promise<string> {
    const { rows } = await this.#database.execute({ text: "select extract(epoch from clock_timestamp())" });
    return String(rows[0]?.[0]);
  }

  /**
   * Confirms the commits that were decided before `surveyedAt`, and of which the `reached` sites then held
   * nothing. It drops those confirmed over a week ago, and says whether there is more to do.
   */
  async tidy(
    policy: string,
    surveyedAt: string,
    reached: readonly string[],
    pending: readonly string[],
  ): Promise<boolean> {
    const { rows } = await this.#database.execute({
      text: `select ${this.#schema}.tidy_decisions($1, to_timestamp($2), $3, $4, ${UPKEEP_BATCH})`,
      values: [policy, surveyedAt, JSON.stringify(reached), plainArray(pending, String)],
    });
    return rows[0]?.[0] === "t";
  }

  async #decide(proposals: Proposal[]): Promise<boolean[]> {
    const { rows } = await this.#database.execute({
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
    return proposals.map(({ transactionId }) => committed.has(transactionId));
  }

  async #select(condition: string, values: (string | Buffer)[]): Promise<Decision[]> {
    const text = `select id, policy, tenant, verdict from ${this.#schema}.decisions where ${condition}`;
    const { rows } = await this.#database.execute({ text, values });
    return rows.map(([id, policy, tenant, verdict]) => ({
      transactionId: String(id),
      policy: String(policy),
      tenant: tenant ?? undefined,
      isCommitted: verdict === "commit",
    }));
  }
}
