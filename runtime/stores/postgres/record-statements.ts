import { type Attempt, retentionOf, type Settlement } from "../../records/store.js";
import { bytesArray, plainArray } from "../../sql/arrays.js";
import type { Statement } from "../../transactions/database.js";
import { bytes, description, descriptions, fingerprints, ids, leases, numeral, owners } from "./columns.js";

export interface Completion extends Attempt {
  readonly settlement: Settlement;
}

type Caller = (...values: NonNullable<Statement["values"]>) => Statement;

/** The calls of the schema's functions on records. A batch of one goes to a function that takes no arrays. */
export class RecordStatements {
  readonly #claim: Caller;
  readonly #claimLone: Caller;
  readonly #complete: Caller;
  readonly #completeLone: Caller;
  readonly #renew: Caller;
  readonly #release: Caller;

  constructor(quotedSchema: string) {
    const caller = (select: string, call: string): Caller => {
      const text = `${select} ${quotedSchema}.${call}`;
      return (...values) => ({ text, values, isFrequent: true });
    };
    this.#claim = caller("select * from", "claim($1::uuid[], $2, $3, $4, $5, $6, $7, $8, $9)");
    this.#claimLone = caller("select * from", "claim($1::uuid, $2, $3, $4, $5, $6, $7, $8, $9)");
    this.#complete = caller("select", "complete($1::uuid[], $2, $3, $4, $5)");
    this.#completeLone = caller("select", "complete($1::uuid, $2, $3, $4, $5)");
    this.#renew = caller("select", "renew($1, $2, $3)");
    this.#release = caller("select", "release($1, $2)");
  }

  claim(attempts: readonly Attempt[]): Statement {
    if (attempts.length > 1) {
      const ttls = plainArray(attempts, ({ request }) => request.ttl);
      return this.#claim(
        ids(attempts),
        fingerprints(attempts),
        owners(attempts),
        leases(attempts),
        ttls,
        ...descriptions(attempts),
      );
    }
    const attempt = attempts[0] as Attempt;
    const { identity, fingerprint, lease, ttl } = attempt.request;
    return this.#claimLone(
      identity.id,
      fingerprint,
      attempt.owner,
      String(lease),
      numeral(ttl),
      ...description(attempt),
    );
  }

  complete(completions: readonly Completion[]): Statement {
    if (completions.length > 1) {
      return this.#complete(
        ids(completions),
        owners(completions),
        plainArray(completions, ({ settlement }) => settlement.state),
        plainArray(completions, ({ request, settlement }) => retentionOf(request, settlement)),
        bytesArray(completions, ({ settlement }) => settlement.payload),
      );
    }
    const { request, owner, settlement } = completions[0] as Completion;
    const ttl = numeral(retentionOf(request, settlement));
    return this.#completeLone(request.identity.id, owner, settlement.state, ttl, bytes(settlement.payload));
  }

  renew(attempts: readonly Attempt[]): Statement {
    return this.#renew(ids(attempts), owners(attempts), leases(attempts));
  }

  release(attempts: readonly Attempt[]): Statement {
    return this.#release(ids(attempts), owners(attempts));
  }
}
