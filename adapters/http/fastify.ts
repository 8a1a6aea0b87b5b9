import { ConfigurationError } from "../../runtime/errors.js";
import { attach } from "../../runtime/support/attach.js";
import { HandlerRun } from "./handler-run.js";
import { FastifyExchange } from "./node/fastify-exchange.js";
import { type FastifyReply, type FastifyRequest, type FastifyRoute, routeOf } from "./node/fastify-route.js";
import { planRoute, type RouteOptions } from "./route.js";
import { serve } from "./serve.js";

export type { RouteOptions };

/** Its parameters are untyped, so that it fits a route with any schema, type provider or server. */
export type IdempotentHook = (request: unknown, reply: unknown, done: (error?: Error) => void) => void;

const IS_ANSWERED = Symbol.for("onceward.isAnswered");

type Reply = FastifyReply & { [IS_ANSWERED]?: true };

const watchedRoutes = new WeakSet<object>();

/**
 * A `preHandler` hook that runs a route's handler once for each `Idempotency-Key`. Put it after authentication.
 *
 * @example
 * app.post("/charges", { preHandler: [authenticate, idempotent({ scope: "charges.create" })] }, createCharge);
 */
export function idempotent(options: RouteOptions): IdempotentHook {
  const plan = planRoute(options);
  return (givenRequest, givenReply, done) => {
    const [request, reply] = [givenRequest as FastifyRequest, givenReply as Reply];
    watchRoute(routeOf(request));
    const exchange = new FastifyExchange(request, reply, (run) => {
      watchReply(run, reply);
      run.run(done);
    });
    serve(plan, exchange)
      .then((answer) => answer && exchange.send(answer))
      .catch(done);
  };
}

/** No hook can run code round the handler, or see its promise. The route's own record holds the one way in. */
function watchRoute(route: FastifyRoute | undefined): void {
  if (!route) {
    throw new ConfigurationError(['idempotent() from "onceward/fastify" must be a preHandler hook of Fastify 5.']);
  }
  if (watchedRoutes.has(route)) return;
  watchedRoutes.add(route);
  const { handler } = route;
  route.handler = function (request, reply: Reply) {
    const run = HandlerRun.of(request);
    if (!run) return handler.call(this, request, reply);
    const result = run.step(() => handler.call(this, request, reply));
    return result instanceof Promise ? result.then((payload) => answerIfSilent(reply, payload)) : result;
  };
}

/** Errors of hooks and handlers alike pass through `send`. */
function watchReply(run: HandlerRun, reply: Reply): void {
  const { send } = reply;
  attach(reply, {
    send(payload) {
      reply[IS_ANSWERED] = true;
      if (payload instanceof Error) run.fail(payload);
      return send.call(reply, payload);
    },
  });
}

/** Fastify answers for an async handler that returns nothing, but not once the request has been aborted. */
function answerIfSilent(reply: Reply, payload: unknown): unknown {
  const isSilent = payload === undefined && !reply[IS_ANSWERED] && !reply.sent && !reply.raw.headersSent;
  return isSilent && (reply.raw.req.aborted || reply.raw.req.socket?.destroyed) ? reply.send() : payload;
}
