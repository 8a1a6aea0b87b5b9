import type { Environment } from "../lifecycle/active.js";
import { lookUp } from "../lifecycle/settings.js";
import type { IdempotentPlan, KeyFunction, MethodPlan, PlanHeader } from "../plan/plan.js";
import type { Body, Boundary } from "../transactions/boundary.js";
import { localBoundary } from "../transactions/local-boundary.js";
import { DeduplicatedOutcomes, deduplicatedRequest } from "./deduplicated.js";
import { idempotentOutcomes, idempotentRequest, keyEvaluator } from "./idempotent.js";
import { runRecorded } from "./run-recorded.js";

type Annotations = Omit<MethodPlan, keyof PlanHeader>;

export type BoundMethod = (input: unknown, body: Body<unknown>) => Promise<unknown>;

/** Looks up all that a plan names, once, and gives the function that makes each call. */
export function bindMethod(environment: Environment, plan: Annotations): BoundMethod {
  const { idempotent, deduplicated } = plan;
  const boundary = boundaryMaker(environment, plan);

  if (idempotent) {
    const outcomes = idempotentOutcomes(environment, idempotent, isJoined(environment, idempotent, plan));
    const evaluate = keyEvaluator(idempotent.scope);
    return (key, body) =>
      runRecorded(outcomes, idempotentRequest(environment, idempotent, evaluate(key as KeyFunction)), boundary(), body);
  }

  if (deduplicated) {
    const policy = lookUp(environment.settings, "deduplication", deduplicated.policy);
    const outcomes = new DeduplicatedOutcomes(environment.engine, policy, deduplicated.returnsVoid === true);
    return (args, body) =>
      runRecorded(
        outcomes,
        deduplicatedRequest(environment, deduplicated, policy, args as unknown[]),
        boundary(),
        body,
      );
  }

  return (_input, body) => {
    const own = boundary() as Boundary;
    return own.retrying(() => own.enter(body));
  };
}

function boundaryMaker({ settings, coordinators }: Environment, plan: Annotations): () => Boundary | undefined {
  if (plan.transaction) {
    const policy = lookUp(settings, "transactions", plan.transaction.policy);
    return () => localBoundary(policy);
  }
  const coordinator = plan.resourceTransaction && coordinators.get(plan.resourceTransaction.policy);
  return () => coordinator?.boundary();
}

function isJoined({ settings, engine }: Environment, { completion }: IdempotentPlan, plan: Annotations): boolean {
  // Under two-phase commit the record follows the decision instead.
  if (plan.resourceTransaction) return false;
  const mode = completion ?? settings.idempotency.completionMode;
  if (mode) return mode === "join-transaction";
  const own = plan.transaction && lookUp(settings, "transactions", plan.transaction.policy);
  return own !== undefined && !own.readOnly && own.database.identity === engine.store.transactional?.database.identity;
}
