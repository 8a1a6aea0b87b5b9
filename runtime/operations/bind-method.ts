import type { Annotations } from "../plan/plan.js";
import type { RecordRequest } from "../records/store.js";
import { lazy } from "../support/lazy.js";
import type { Body, Boundary } from "../transactions/boundary.js";
import { currentFrames } from "../transactions/current-frames.js";
import type { Environment } from "./environment.js";
import { idempotentProtection } from "./idempotent.js";
import { lookUp } from "./look-up.js";
import { runOnce } from "./run-once.js";
import type { Protection } from "./types.js";

const deduplicated = lazy((): typeof import("./deduplicated.js") => require("./deduplicated.js"));
const autonomous = lazy((): typeof import("./autonomous.js") => require("./autonomous.js"));
const joined = lazy((): typeof import("./joined.js") => require("./joined.js"));
const local = lazy((): typeof import("../transactions/local-boundary.js") =>
  require("../transactions/local-boundary.js"),
);

/** `input` is what the wrapper passes: the key function, or the arguments. */
export type BoundMethod = (input: unknown, body: Body<unknown>) => Promise<unknown>;

/** Looks up all that a plan names, once, and gives the function that makes each call. */
export function bindMethod(
  environment: Environment,
  plan: Annotations,
  protection = protectionOf(environment, plan),
): BoundMethod {
  const { settings, records, coordinators } = environment;
  const policy = plan.transaction && lookUp(settings, "transactions", plan.transaction.policy);
  const coordinator = plan.resourceTransaction && coordinators.get(plan.resourceTransaction.policy);
  const alone = { records, claimant: records.leasing };

  function attempt(request: RecordRequest | undefined, boundary: Boundary | undefined, body: Body<unknown>) {
    if (!protection || !request) return (boundary as Boundary).enter(body);
    const { rules, isJoined } = protection;
    if (isJoined) return joined().runJoined(environment, rules, request, boundary, body);
    if (!boundary && currentFrames().length === 0) return runOnce(rules, request, alone, body);
    return runOnce(rules, request, autonomous().autonomousCompletion(environment, request, boundary), body);
  }

  function call(request: RecordRequest | undefined, boundary: Boundary | undefined, body: Body<unknown>) {
    if (!boundary || protection?.rules.guarantee === "at-most-once") return attempt(request, boundary, body);
    // Each retry claims afresh: a duplicate may have taken the key over, and finished, in between.
    return boundary.retrying(() => attempt(request, boundary, body));
  }

  return (input, body) => {
    const request = protection?.requestFor(input);
    const boundary = policy ? local().localBoundary(policy) : coordinator?.boundary();
    const turn = records.bounds?.calls.turn();
    return turn ? turn.then(() => call(request, boundary, body)) : call(request, boundary, body);
  };
}

function protectionOf(environment: Environment, plan: Annotations): Protection | undefined {
  if (plan.deduplicated) return deduplicated().deduplicatedProtection(environment, plan.deduplicated);
  return plan.idempotent && idempotentProtection(environment, plan.idempotent, plan);
}
