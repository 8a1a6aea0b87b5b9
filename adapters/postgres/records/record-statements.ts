import type { Attempt, Settlement } from "../../../runtime/records/store.js";
import { retentionOf } from "../../../runtime/records/store-rules.js";
import { bytesArray, numberArray, plainArray } from "../sql/arrays.js";
import { tryKeyLock } from "../sql/fragments.js";
import type { Statement } from "../sql/statements.js";
import { claimNew } from "./claim-new.js";
import { bytes, ids, newLeases, numeral, owners } from "./columns.js";

export interface Completion extends Attempt {
  readonly settlement: Settlement;
}

type Caller = (...values: NonNullable<Statement["values"]>) => Statement;

/** The statements on records. A batch of one has statements of its own, which take no arrays. */
export class RecordStatements {
  readonly #claim: Caller;
  readonly #claimLone: Caller;
  readonly #claimNew: Caller;
  readonly #claimNewLone: Caller;
  readonly #complete: Caller;
  readonly #completeLone: Caller;
  readonly #release: Caller;
  readonly #schema: string;

  constructor(quotedSchema: string) {
    const caller = (select: string, call: string): Caller => frequent(`${select} ${quotedSchema}.${call}`);
    this.#claim = caller("select * from", "claim($1::uuid[], $2, $3, $4, $5, $6, $7, $8, $9)");
    this.#claimLone = caller("select * from", "claim($1::uuid, $2, $3, $4, $5, $6, $7, $8, $9)");
    this.#claimNew = frequent(claimNew(quotedSchema, "arrays"));
    this.#claimNewLone = frequent(claimNew(quotedSchema, "lone"));
    this.#complete = caller("select", "complete($1::uuid[], $2, $3, $4, $5)");
    this.#completeLone = caller("select", "complete($1::uuid, $2, $3, $4, $5)");
    this.#schema = quotedSchema;
    this.#release = caller("select", "release($1, $2)");
  }

  claim(attempts: readonly Attempt[]): Statement {
    return (attempts.length > 1 ? this.#claim : this.#claimLone)(...newLeases(attempts));
  }

  claimNew(attempts: readonly Attempt[]): Statement {
    return (attempts.length > 1 ? this.#claimNew : this.#claimNewLone)(...newLeases(attempts));
  }

  complete(completions: readonly Completion[]): Statement {
    if (completions.length > 1) {
      return this.#complete(
        ids(completions),
        owners(completions),
        plainArray(completions, ({ settlement }) => settlement.state),
        numberArray(completions, ({ request, settlement }) => retentionOf(request, settlement)),
        bytesArray(completions, ({ settlement }) => settlement.payload),
      );
    }
    const { request, owner, settlement } = completions[0] as Completion;
    const ttl = numeral(retentionOf(request, settlement));
    return this.#completeLone(request.identity.id, owner, settlement.state, ttl, bytes(settlement.payload));
  }

  release(attempts: readonly Attempt[]): Statement {
    return this.#release(ids(attempts), owners(attempts));
  }

  /**
   * Releases, and gives the ids whose advisory lock is taken. A claim that is still on its way to a standby has that
   * lock, and a row that nobody can see yet.
   */
  withdraw(attempts: readonly Attempt[]): Statement {
    const busy = `array(select id from unnest($1::uuid[]) id where not ${tryKeyLock(this.#schema, "id")})`;
    return { text: `select ${busy}, ${this.#schema}.release($1, $2)`, values: [ids(attempts), owners(attempts)] };
  }

  purge(limit: number): Statement {
    return { text: `select ${this.#schema}.purge($1)`, values: [String(limit)] };
  }
}

function frequent(text: string): Caller {
  return (...values) => ({ text, values, isFrequent: true });
}
