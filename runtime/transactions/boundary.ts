import { Call } from "./call.js";
import type { AnyFrame } from "./transaction.js";

export type Body<Result> = () => Promise<Result>;

/** What a transaction annotation does to one call, given what surrounds it. Making one sends nothing. */
export interface Boundary {
  /** `outermost` begins a transaction. */
  readonly kind: "outermost" | "savepoint" | "join";
  /** The open frame that it builds on, unless it is outermost. */
  readonly frame?: AnyFrame;
  /** Runs `body` inside the boundary. */
  enter<Result>(body: Body<Result>): Promise<Result>;
  /** Runs `attempt`, which enters the boundary, again after each conflict that the policy retries. */
  retrying<Result>(attempt: Body<Result>): Promise<Result>;
}

/** A boundary that never runs its body twice. */
export function plainBoundary(kind: Boundary["kind"], frame: AnyFrame | undefined, enter: Boundary["enter"]): Boundary {
  return { kind, frame, enter, retrying: (attempt) => attempt() };
}

export function joinBoundary(frame: AnyFrame): Boundary {
  return plainBoundary("join", frame, (body) => join(frame, body));
}

/** Runs `body` as part of `frame`, which then cannot commit unless the body resolves first. */
async function join<Result>(frame: AnyFrame, body: Body<Result>): Promise<Result> {
  frame.assertOpen();
  const call = new Call();
  try {
    const result = await call.run(body);
    frame.assertOpen();
    return result;
  } catch (error) {
    frame.markRollbackOnly("a call that had joined it threw", error);
    throw error;
  } finally {
    call.close();
  }
}
