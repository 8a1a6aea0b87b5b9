import type { IncomingMessage, ServerResponse } from "node:http";
import { HandlerRun } from "./handler-run.js";
import { ExpressExchange } from "./node/express-exchange.js";
import { planRoute, type RouteOptions } from "./route.js";
import { serve } from "./serve.js";

export type { RouteOptions };

type Next = (error?: unknown) => void;
type Handler = (request: IncomingMessage, response: ServerResponse, next: Next) => unknown;

/** Its parameters are untyped, so that it leaves the types of a route's other handlers to be inferred. */
export type IdempotentMiddleware = (request: unknown, response: unknown, next: Next) => void;

interface Route {
  readonly stack: { handle: Handler }[];
}

type RoutedRequest = IncomingMessage & { route?: Route };

const ERROR_HANDLER_ARITY = 4;
const checks = new WeakSet<Handler>();
/** Whether each route that is watched has a check among its own handlers. */
const watchedRoutes = new WeakMap<Route, boolean>();

/**
 * Middleware that runs the rest of a route once for each `Idempotency-Key`. Put it after authentication.
 *
 * @example
 * app.post("/charges", authenticate, idempotent({ scope: "charges.create" }), createCharge);
 */
export function idempotent(options: RouteOptions): IdempotentMiddleware {
  const plan = planRoute(options);
  const check: Handler = (request, response, next) => {
    const exchange = new ExpressExchange(request, response, (run) => {
      watchRoutes(request);
      run.run(next);
    });
    serve(plan, exchange)
      .then((answer) => answer && exchange.send(answer))
      .catch(next);
  };
  checks.add(check);
  return check as IdempotentMiddleware;
}

/** Express shows middleware neither the errors nor the promises of later handlers, so those are wrapped. */
function watchRoutes(request: RoutedRequest): void {
  let { route } = request;
  if (route && watch(route)) return;
  // Under `app.use`, the route has yet to be matched.
  Object.defineProperty(request, "route", {
    configurable: true,
    enumerable: true,
    get: () => route,
    set(matched: Route | undefined) {
      route = matched;
      if (matched?.stack) watch(matched);
    },
  });
}

function watch(route: Route): boolean {
  let hasCheck = watchedRoutes.get(route);
  if (hasCheck === undefined) {
    hasCheck = route.stack.some(({ handle }) => checks.has(handle));
    watchedRoutes.set(route, hasCheck);
    for (const layer of route.stack) {
      if (layer.handle.length < ERROR_HANDLER_ARITY && !checks.has(layer.handle)) layer.handle = watched(layer.handle);
    }
  }
  return hasCheck;
}

function watched(handle: Handler): Handler {
  return (request, response, next) => {
    const run = HandlerRun.of(request);
    if (!run) return handle(request, response, next);
    const noteAndGoOn: Next = (error) => {
      if (error && error !== "route" && error !== "router") run.fail(error);
      next(error);
    };
    try {
      const result = run.step(() => handle(request, response, noteAndGoOn));
      // Express 4 ignores a handler's promise, and Express 5 passes its error on. Both see it reject as before.
      return result instanceof Promise ? result.catch((error) => rethrow(run, error)) : result;
    } catch (error) {
      return rethrow(run, error);
    }
  };
}

function rethrow(run: HandlerRun, error: unknown): never {
  run.fail(error);
  throw error;
}
