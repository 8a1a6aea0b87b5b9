import { currentContext } from "../context/context.js";
import type { RecordRequest } from "../records/store.js";
import type { Body, Boundary } from "../transactions/boundary.js";
import type { Frame } from "../transactions/frame.js";
import { claimAndRun } from "./claim-and-run.js";
import type { Outcomes } from "./outcomes.js";
import { type Reservation, reserveKey } from "./reserve-key.js";
import { runHeld } from "./run-held.js";

/** A call whose record is written by itself: lease, then the method's own transaction if it has one, then the body. */
export function runAutonomous(
  outcomes: Outcomes,
  request: RecordRequest,
  boundary: Boundary | undefined,
  body: Body<unknown>,
): Promise<unknown> {
  const { frame } = currentContext();
  const isInTransaction = frame && !frame.isClosed && boundary?.kind !== "outermost";
  return claimAndRun(outcomes, request, {
    reservation: isInTransaction ? reserveIn(frame, outcomes, request) : undefined,
    claim: () => outcomes.engine.lease(request),
    boundary,
    run(hold, key) {
      const ownFrame = boundary && boundary.kind !== "join" ? currentContext().frame : undefined;
      return runHeld({ hold, outcomes, key, ownFrame }, body);
    },
  });
}

/** A first call needs nothing of the connection, so it does not wait for its turn there. */
function reserveIn(frame: Frame, outcomes: Outcomes, request: RecordRequest): Reservation | Promise<Reservation> {
  const { keys } = frame.transaction;
  const { id } = request.identity;
  return keys.get(id) ? reserveKey(outcomes.engine, frame, request) : { key: keys.add(id, frame) };
}
