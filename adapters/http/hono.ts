import { planRoute, type RouteOptions } from "./route.js";
import { serve } from "./serve.js";
import type { HonoContext } from "./web/hono-context.js";
import { HonoExchange } from "./web/hono-exchange.js";

export type { RouteOptions };

/** Its context is untyped, so that it fits an app with any variables, and leaves a route's own types as they are. */
export type IdempotentMiddleware = (context: unknown, next: () => Promise<void>) => Promise<void>;

/**
 * Middleware that runs the rest of a route once for each `Idempotency-Key`. Put it after authentication.
 *
 * @example
 * app.post("/charges", authenticate, idempotent({ scope: "charges.create" }), createCharge);
 */
export function idempotent(options: RouteOptions): IdempotentMiddleware {
  const plan = planRoute(options);
  return async (given, next) => {
    const context = given as HonoContext;
    const exchange = new HonoExchange(context, next);
    const answer = await serve(plan, exchange);
    if (answer) context.res = exchange.respond(answer);
  };
}
