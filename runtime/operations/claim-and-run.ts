import { Hold } from "../records/hold.js";
import { RELEASED, type RecordRequest, type StoredRecord } from "../records/store.js";
import type { Boundary } from "../transactions/boundary.js";
import type { KeyInUse } from "../transactions/keys-in-use.js";
import type { Outcomes } from "./outcomes.js";
import type { Reservation } from "./reserve-key.js";

/** The steps in which one kind of recorded call differs from another. */
interface Steps {
  /** Its place among the keys of the surrounding transaction, if there is one. */
  readonly reservation: Reservation | Promise<Reservation> | undefined;
  claim(): Promise<Hold | StoredRecord>;
  /** Entered between the claim and the body. */
  readonly boundary: Boundary | undefined;
  /** Runs the body, and from then on answers for the hold and the key. */
  run(hold: Hold, key: KeyInUse | undefined): Promise<unknown>;
}

/** Replays a key, or claims it and runs the body. A key whose body never starts is freed again. */
export async function claimAndRun(outcomes: Outcomes, request: RecordRequest, steps: Steps): Promise<unknown> {
  const reservation = steps.reservation && (await steps.reservation);
  if (reservation && "record" in reservation) return outcomes.replay(request, reservation.record);

  const key = reservation?.key;
  let hold: Hold | undefined;
  let hasStarted = false;
  try {
    const claimed = await steps.claim();
    if (!(claimed instanceof Hold)) return outcomes.replay(request, claimed);
    hold = claimed;
    const start = (): Promise<unknown> => {
      const running = steps.run(claimed, key);
      hasStarted = true;
      return running;
    };
    return await (steps.boundary ? steps.boundary.enter(start) : start());
  } finally {
    if (!hasStarted) {
      if (hold) await hold.settle(RELEASED);
      key?.giveUp();
    }
  }
}
