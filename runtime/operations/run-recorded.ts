import type { RecordRequest } from "../records/store.js";
import type { Body, Boundary } from "../transactions/boundary.js";
import type { Outcomes } from "./outcomes.js";
import { runAutonomous } from "./run-autonomous.js";
import { runJoined } from "./run-joined.js";

/** Runs `body` once for the request's key, inside `boundary` if the method has a transaction of its own. */
export function runRecorded(
  outcomes: Outcomes,
  request: RecordRequest,
  boundary: Boundary | undefined,
  body: Body<unknown>,
): Promise<unknown> {
  const run = outcomes.isJoined ? runJoined : runAutonomous;
  if (!boundary || !outcomes.mayRerun) return run(outcomes, request, boundary, body);
  // Each retry claims afresh: a duplicate may have taken the key over, and finished, in between.
  return boundary.retrying(() => run(outcomes, request, boundary, body));
}
