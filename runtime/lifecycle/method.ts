import { type BoundMethod, bindMethod } from "../operations/bind-method.js";
import { checkMethod } from "../operations/check-method.js";
import type { Environment } from "../operations/environment.js";
import type { Invoke, MethodPlan } from "../plan/plan.js";
import { admitToActive, traced } from "./admission.js";
import { register } from "./registry.js";

/** What generated code calls, once for each annotated method, as its module loads. */
export function method(plan: MethodPlan): Invoke {
  register(plan, (plan.idempotent ?? plan.deduplicated)?.scope, (...given) => checkMethod(plan, ...given));

  let bound: { readonly environment: Environment; readonly call: BoundMethod } | undefined;
  return <Result>(input: unknown, body: () => Promise<Result>): Promise<Result> =>
    traced(plan.name, () =>
      admitToActive((environment) => {
        if (bound?.environment !== environment) bound = { environment, call: bindMethod(environment, plan) };
        return bound.call(input, body) as Promise<Result>;
      }),
    );
}
