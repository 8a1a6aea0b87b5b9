import { setImmediate as nextTurn } from "node:timers/promises";
import { OncewardError } from "../../runtime/errors.js";
import { fateOf } from "../../runtime/operations/fate.js";
import type { Run } from "../../runtime/operations/run.js";
import { within } from "../../runtime/support/time.js";
import type { Answer } from "./exchange.js";
import type { HandlerRun } from "./handler-run.js";
import { problem, problemFor } from "./problems.js";
import type { StoredResponse } from "./types.js";

const FREEING_STATUSES = new Set([401, 403, 408, 425, 429]);
/** What a handler that has done its work gets for streaming to a client that has gone. */
const HANG_UP_CODES = new Set<unknown>(["ERR_STREAM_PREMATURE_CLOSE", "ECONNABORTED"]);

/** A route does not run again once a transaction in it has committed writes. */
export const GUARANTEE = "until-a-commit";

/** What the client gets, and what that means for the key. */
export interface Conclusion {
  readonly ending: "result" | "retryable-result";
  /** The response to store, unless the key is freed. */
  readonly response: Answer | StoredResponse | undefined;
  /** Lets the answer go, unless it has gone. */
  send(): void;
}

/** Waits until it is known what a handler's answer amounts to. */
export async function conclude(run: Run, handler: HandlerRun, answer: Answer): Promise<Conclusion> {
  const { lease } = run.claim.request;
  const { failure, hasCommitted } = answer.origin;
  const isOvertaken = handler.isOvertakenFrom(answer.origin);
  let replacement = failure && problemFor(failure.error);
  // A success that was announced inside a transaction is true only once that has committed.
  const isPremature = hasCommitted && !answer.isAwaited && Number(answer.status) < 400;
  if (isPremature && (await within(lease, hasCommitted)) === false) replacement = problem("response-failed");

  const isRetryable = (replacement !== undefined || isFailure(answer)) && !isOvertaken;
  const freesKey = (): boolean =>
    isRetryable && fateOf(GUARANTEE, run.facts("retryable-result"), "committed") === "released";

  const mayYetCommit = (): boolean => handler.isRunning || Boolean(run.openTransactions?.count);

  // A handler usually returns just after it answers. One that goes on may yet commit, but its client need not wait.
  if (freesKey() && mayYetCommit()) await nextTurn();
  const isSentEarly = freesKey() && mayYetCommit();
  if (isSentEarly) {
    answer.send(replacement);
    await within(
      lease,
      handler.untilIdle().then(() => run.openTransactions?.untilIdle()),
    );
  }
  const send = (): void => void (isSentEarly || answer.send(replacement));
  if (freesKey() && !mayYetCommit()) return { ending: "retryable-result", response: undefined, send };
  return { ending: "result", response: replacement ?? answer, send };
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
