/** What an adapter for another framework may use of this one. */
export { HandlerRun } from "./handler-run.js";
export { ExpressExchange } from "./node/express-exchange.js";
export { FastifyExchange } from "./node/fastify-exchange.js";
export type { FastifyReply, FastifyRequest } from "./node/fastify-route.js";
export { registerRoute } from "./route.js";
export { serve } from "./serve.js";
