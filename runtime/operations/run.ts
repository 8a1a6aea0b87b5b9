import type { Claim } from "../records/claim.js";
import { Activity } from "../support/activity.js";
import { Call } from "../transactions/call.js";
import type { Hook } from "../transactions/hook.js";
import type { BodyEnding, Facts } from "./facts.js";

/** One run of a protected body. Each transaction that begins inside it commits only while it has its key. */
export class Run extends Call {
  /** The transactions that have begun inside it and not yet ended. Undefined until there is one. */
  openTransactions: Activity | undefined;
  #innerCommits = 0;
  #isInnerInDoubt = false;

  constructor(readonly claim: Claim) {
    super();
  }

  override innerHook(): Hook {
    this.openTransactions ??= new Activity();
    this.openTransactions.enter();
    let isCounted = false;
    return {
      beforeCommit: ({ mayHaveWritten }) => {
        isCounted = mayHaveWritten;
        if (isCounted) this.#innerCommits++;
        return this.claim.confirm();
      },
      afterEnd: ({ outcome }) => {
        if (isCounted && outcome === "rolled-back") this.#innerCommits--;
        if (isCounted && outcome === "unknown") this.#isInnerInDoubt = true;
        this.openTransactions?.leave();
      },
    };
  }

  /** What would be known of this run if its body ended now, in that way. */
  facts(body: BodyEnding): Facts {
    const isClaimLost = this.claim.isLost;
    return { body, isClaimLost, innerCommits: this.#innerCommits, isInnerInDoubt: this.#isInnerInDoubt };
  }
}
