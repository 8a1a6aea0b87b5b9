import type { OutgoingHttpHeaders } from "node:http";
import { ignore } from "../../../runtime/support/deferred.js";
import { decodeContent } from "../content-coding.js";
import type { Answer } from "../exchange.js";
import { HandlerRun } from "../handler-run.js";
import { handlersHeaders, REPLAYED_HEADER, withoutBodyHeaders } from "../headers.js";
import type { StoredResponse } from "../types.js";
import { type FastifyReply, type FastifyRequest, routeOf } from "./fastify-route.js";
import { HeldResponse } from "./held-response.js";
import { NodeExchange } from "./node-exchange.js";

/** More than compression adds to a short body, and longer than it takes. */
const SPARE_BYTES = 1024;
const HOOK_TIME_MS = 30_000;

export class FastifyExchange extends NodeExchange {
  readonly #reply: FastifyReply;
  readonly #send: FastifyReply["send"];

  constructor(request: FastifyRequest, reply: FastifyReply, proceed: (run: HandlerRun) => void) {
    super(request, request.raw, reply.raw, proceed);
    this.#reply = reply;
    this.#send = reply.send;
  }

  protected responseHeaders(): OutgoingHttpHeaders {
    return this.#reply.getHeaders();
  }

  protected write(response: StoredResponse): void {
    const { status, headers, body } = response;
    if (headers[REPLAYED_HEADER] && this.#mayChange(response)) {
      const limits = { bytes: 2 * body.length + SPARE_BYTES, time: HOOK_TIME_MS };
      const held = new HeldResponse(this.outgoing, {}, limits, new HandlerRun({}));
      void held.ready.then((answer) => sendUnchanged(answer, response));
    }
    this.#send.call(this.#reply.code(status).headers(headers), body.length > 0 ? body : undefined);
  }

  /** Fastify itself only adds a content type where there is none. */
  #mayChange({ headers }: StoredResponse): boolean {
    const isOwnSend = this.#send === Object.getPrototypeOf(this.#reply).send;
    return !isOwnSend || routeOf(this.request)?.onSend !== null || headers["content-type"] === undefined;
  }
}

/**
 * A replay goes through the `onSend` hooks, for their headers and their compression. But it was stored as they left
 * it, so any other change that they make to it would be made twice.
 */
async function sendUnchanged(answer: Answer, stored: StoredResponse): Promise<void> {
  const coding = answer.headers["content-encoding"];
  let { body } = answer;
  if (body && coding !== stored.headers["content-encoding"]) {
    body = await decodeContent(body, String(coding), stored.body.length + 1).catch(ignore);
  }
  const isAlike = answer.status === stored.status && answer.headers["content-type"] === stored.headers["content-type"];
  if (isAlike && body?.equals(stored.body)) answer.send();
  else
    answer.send({ ...stored, headers: { ...stored.headers, ...handlersHeaders(withoutBodyHeaders(answer.headers)) } });
}
