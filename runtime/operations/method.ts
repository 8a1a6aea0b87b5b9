import { type Environment, environmentOrUndefined } from "../lifecycle/active.js";
import { admitTraced } from "../lifecycle/tracing.js";
import type { Invoke, MethodPlan } from "../plan/plan.js";
import { type BoundMethod, bindMethod } from "./bind-method.js";
import { checkMethod } from "./check-method.js";
import { register } from "./registry.js";

/** What generated code calls, once for each annotated method, as its module loads. */
export function method(plan: MethodPlan): Invoke {
  register(plan, (plan.idempotent ?? plan.deduplicated)?.scope, (settings) => checkMethod(plan, settings));

  let boundTo: Environment | undefined;
  let bound: BoundMethod;
  return <Result>(input: unknown, body: () => Promise<Result>): Promise<Result> =>
    admitTraced(plan.name, environmentOrUndefined(), (environment) => {
      if (boundTo !== environment) {
        bound = bindMethod(environment, plan);
        boundTo = environment;
      }
      return bound(input, body) as Promise<Result>;
    });
}
