import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { ParsedRequest } from "./node-exchange.js";

export interface FastifyRequest extends ParsedRequest {
  readonly raw: IncomingMessage;
}

export interface FastifyReply {
  readonly raw: ServerResponse;
  readonly sent: boolean;
  code(status: number): FastifyReply;
  headers(headers: OutgoingHttpHeaders): FastifyReply;
  getHeaders(): OutgoingHttpHeaders;
  send(payload?: unknown): FastifyReply;
}

/** Fastify's own record of a route. */
export interface FastifyRoute {
  handler(this: unknown, request: FastifyRequest, reply: FastifyReply): unknown;
  /** Null where the route has no such hooks, from the app, a plugin or itself. */
  readonly onSend: unknown;
}

let routeKey: symbol | undefined;

export function routeOf(request: object): FastifyRoute | undefined {
  // A process may hold more than one copy of Fastify, each with a symbol of its own.
  if (!routeKey || !(routeKey in request)) {
    routeKey = Object.getOwnPropertySymbols(request).find(({ description }) => description === "fastify.context");
  }
  return routeKey && Reflect.get(request, routeKey);
}
