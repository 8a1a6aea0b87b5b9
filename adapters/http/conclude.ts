import { setImmediate as nextTurn } from "node:timers/promises";
import { OncewardError } from "../../runtime/errors.js";
import type { Environment } from "../../runtime/lifecycle/active.js";
import type { Lease } from "../../runtime/records/lease.js";
import { RELEASED } from "../../runtime/records/store.js";
import { within } from "../../runtime/support/time.js";
import type { Answer } from "./exchange.js";
import type { HandlerRun } from "./handler-run.js";
import { keep } from "./keep.js";
import { problem, problemFor } from "./problems.js";

const FREEING_STATUSES = new Set([401, 403, 408, 425, 429]);
/** What a handler that has done its work gets for streaming to a client that has gone. */
const HANG_UP_CODES = new Set<unknown>(["ERR_STREAM_PREMATURE_CLOSE", "ECONNABORTED"]);

/** Settles the lease as the handler's answer and its run require, and lets the answer go. */
export async function conclude(environment: Environment, lease: Lease, run: HandlerRun, answer: Answer): Promise<void> {
  const { failure, hasCommitted } = answer.origin;
  const isOvertaken = run.isOvertakenFrom(answer.origin);
  let replacement = failure && problemFor(failure.error);
  // A success that was announced inside a transaction is true only once that has committed.
  const isPremature = hasCommitted && !answer.isAwaited && Number(answer.status) < 400;
  if (isPremature && (await within(lease.request.lease, hasCommitted)) === false)
    replacement = problem("response-failed");

  const hasFailed = replacement !== undefined || isFailure(answer);
  const mayFree = (): boolean => hasFailed && !isOvertaken && run.commits === 0;

  // A handler usually returns just after it answers. One that goes on may yet commit, but its client need not wait.
  if (mayFree() && run.isRunning) await nextTurn();
  const isSentEarly = mayFree() && run.isRunning;
  if (isSentEarly) {
    answer.send(replacement);
    await within(lease.request.lease, run.untilIdle());
  }
  run.finish();
  await lease.settle(
    mayFree() && !run.isRunning ? RELEASED : await keep(environment, lease.request, replacement ?? answer),
  );
  if (!isSentEarly) answer.send(replacement);
}

function isFailure({ status, origin: { failure }, isClientGone, isBodyUnread }: Answer): boolean {
  // A closed connection takes the unread body with it, so the refusal was not about the request that was sent.
  if (isClientGone && isBodyUnread && status !== undefined && status >= 400) return true;
  if (!failure) return invitesRetry(status);
  if (isClientGone && HANG_UP_CODES.has(Object(failure.error).code)) return false;
  return status === undefined || invitesRetry(status) || failure.error instanceof OncewardError;
}

function invitesRetry(status: number | undefined): boolean {
  return status !== undefined && (status >= 500 || FREEING_STATUSES.has(status));
}
