import { currentContext } from "../context/context.js";
import { Hold } from "../records/hold.js";
import { RELEASED, type RecordRequest } from "../records/store.js";
import type { Body, Boundary } from "../transactions/boundary.js";
import type { Frame } from "../transactions/frame.js";
import type { KeyInUse } from "../transactions/keys-in-use.js";
import type { Outcomes } from "./outcomes.js";
import { type Reservation, reserveKey } from "./reserve-key.js";
import { runHeld, unwrap } from "./run-held.js";

/** A call whose record is written by itself: lease, then the method's own transaction if it has one, then the body. */
export async function runAutonomous(
  outcomes: Outcomes,
  request: RecordRequest,
  boundary: Boundary | undefined,
  body: Body<unknown>,
): Promise<unknown> {
  const { frame } = currentContext();
  let key: KeyInUse | undefined;
  if (frame && !frame.isClosed && boundary?.kind !== "outermost") {
    const reservation = await reserveIn(frame, outcomes, request);
    if ("record" in reservation) return outcomes.replay(request, reservation.record);
    key = reservation.key;
  }

  let hold: Hold | undefined;
  let hasStarted = false;
  try {
    const claimed = await outcomes.engine.lease(request);
    if (!(claimed instanceof Hold)) return outcomes.replay(request, claimed);
    hold = claimed;
    const start = (): ReturnType<typeof runHeld> => {
      hasStarted = true;
      const ownFrame = boundary && boundary.kind !== "join" ? currentContext().frame : undefined;
      return runHeld({ hold: claimed, outcomes, key, ownFrame }, body);
    };
    return unwrap(await (boundary ? boundary.enter(start) : start()));
  } finally {
    if (!hasStarted) {
      if (hold) await hold.settle(RELEASED);
      key?.giveUp();
    }
  }
}

/** A first call needs nothing of the connection, so it does not wait for its turn there. */
function reserveIn(frame: Frame, outcomes: Outcomes, request: RecordRequest): Reservation | Promise<Reservation> {
  const { keys } = frame.transaction;
  const { id } = request.identity;
  return keys.get(id) ? reserveKey(outcomes.engine, frame, request) : { key: keys.add(id, frame) };
}
