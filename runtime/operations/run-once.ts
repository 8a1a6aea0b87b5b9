import type { Claim } from "../records/claim.js";
import type { RecordRequest, Settlement, StoredRecord } from "../records/store.js";
import { isReplayable, RELEASED } from "../records/store-rules.js";
import { lazy } from "../support/lazy.js";
import { currentFrames } from "../transactions/current-frames.js";
import type { Ending } from "../transactions/hook.js";
import type { AnyFrame } from "../transactions/transaction.js";
import { fateOf } from "./fate.js";
import { Run } from "./run.js";
import type { Completion, Ended, Finished, KeyInUse, ProtectedBody, Rules } from "./types.js";

const MAX_UNPACED_BYTES = 4096;
const pacing = lazy((): typeof import("./paced-replay.js") => require("./paced-replay.js"));

/** Claims a key, runs the body and records how it ended, or else replays the key. Every protected call comes here. */
export async function runOnce(
  rules: Rules,
  request: RecordRequest,
  completion: Completion,
  body: ProtectedBody,
): Promise<unknown> {
  const { records, claimant, boundary } = completion;
  const reservation = completion.reservation && (await completion.reservation);
  if (reservation && "record" in reservation) return replay(rules, request, reservation.record);

  const key = reservation?.key;
  let claim: Claim | undefined;
  let hasStarted = false;
  try {
    const answer = await records.acquire(request, claimant);
    if ("state" in answer) return replay(rules, request, answer);
    claim = answer;
    const start = (): Promise<unknown> => {
      hasStarted = true;
      return runAndRecord(rules, completion, answer, key, body);
    };
    return await (boundary ? boundary.enter(start) : start());
  } finally {
    if (!hasStarted) {
      if (claim) await claim.settle(RELEASED);
      key?.giveUp();
    }
  }
}

function replay(rules: Rules, request: RecordRequest, record: StoredRecord): unknown {
  const bytes = record.payload?.length ?? 0;
  const turn = bytes > MAX_UNPACED_BYTES ? pacing().turnToReplay(bytes) : undefined;
  return turn ? turn.then(() => rules.replay(request, record)) : rules.replay(request, record);
}

async function runAndRecord(
  rules: Rules,
  completion: Completion,
  claim: Claim,
  key: KeyInUse | undefined,
  body: ProtectedBody,
): Promise<unknown> {
  const run = new Run(claim);
  let ended: Ended;
  try {
    ended = { value: await run.run(() => body(run), claim) };
  } catch (error) {
    ended = { error };
  }
  run.close();

  const facts = run.facts(rules.classify(ended));
  const finished: Finished = { rules, completion, claim, key, ended, facts };
  const cause = "error" in ended ? ended.error : claim.loss;
  const intended = settlementOf(finished, { outcome: "committed", cause });
  claim.permit?.hold(isReplayable(intended.state) ? intended.payload : null);

  // A result is true only if the transactions that the body used commit. An error depends on none.
  const hasResult = "value" in ended || isReplayable(intended.state);
  const used = hasResult ? currentFrames().filter((frame) => run.hasUsed(frame)) : [];
  const closedMeanwhile = used.find(({ isClosed }) => isClosed);
  const awaited = framesToAwait(used, hasResult, completion);
  if (awaited.length > 0) {
    await settleAfter(awaited, used, finished, intended);
  } else {
    await claim.settle(intended);
    key?.giveUp();
  }

  if ("error" in ended && !(hasResult && completion.wrapFinalError)) throw ended.error;
  closedMeanwhile?.assertOpen();
  return "value" in ended ? ended.value : completion.wrapFinalError?.(ended.error);
}

function settlementOf({ rules, claim, ended, facts }: Finished, { outcome, cause }: Ending): Settlement {
  const state = fateOf(rules.guarantee, facts, outcome);
  if (isReplayable(state)) return { state, payload: rules.encode(claim.request, ended) };
  return state === "released" ? RELEASED : { state, payload: rules.explain?.(claim.request, cause) ?? null };
}

/** The frames that must end before the claim is settled: those that were used, and the one begun for this body. */
function framesToAwait(used: AnyFrame[], hasResult: boolean, { boundary }: Completion): AnyFrame[] {
  if (!boundary || boundary.kind === "join") return used;
  // An unused savepoint would hold the record back until the outermost commit.
  if (boundary.kind === "savepoint" && hasResult && used.length === 0) return used;
  const own = currentFrames()[0] as AnyFrame;
  return used.includes(own) ? used : [...used, own];
}

/** Leaves it to the last of `frames` to settle the claim as it ends. Until then only their own calls see the result. */
async function settleAfter(
  frames: AnyFrame[],
  used: AnyFrame[],
  finished: Finished,
  intended: Settlement,
): Promise<void> {
  const { completion, claim, key } = finished;
  const { state, payload } = intended;
  const { fingerprint } = claim.request;
  if (isReplayable(state) && !used.some(({ isClosed }) => isClosed)) key?.publish({ state, payload, fingerprint });

  let setback: Ending | undefined;
  let stillOpen = frames.length;
  for (const frame of frames) {
    const write = (): Promise<void> | undefined =>
      isReplayable(state) ? completion.beforeCommit?.(claim, intended, frame.transaction) : undefined;
    const beforeCommit = (): Promise<void> | undefined => claim.confirm()?.then(write) ?? write();
    const afterEnd = async (ending: Ending): Promise<void> => {
      if (used.includes(frame) && setback?.outcome !== "unknown" && undoes(ending, frame, finished)) setback = ending;
      if (--stillOpen > 0) return;
      await claim.settle(setback ? settlementOf(finished, setback) : intended);
      key?.giveUp();
    };
    // A frame that closed under a running body has rolled back, or at least holds none of the body's later work.
    if (frame.isClosed) await afterEnd({ outcome: "rolled-back", cause: frame.rollbackReason });
    else frame.enlist({ beforeCommit, afterEnd });
  }
}

/** Whether the end of a frame that the body used takes the body's result with it. */
function undoes({ outcome, cause }: Ending, frame: AnyFrame, { ended, completion }: Finished): boolean {
  if (outcome !== "rolled-back") return outcome === "unknown";
  if ("value" in ended || completion.wrapFinalError) return true;
  // A final error that is recorded by itself still stands when it is the very reason for the rollback.
  return ![cause, (cause as Error | undefined)?.cause, frame.rollbackReason?.cause].includes(ended.error);
}
