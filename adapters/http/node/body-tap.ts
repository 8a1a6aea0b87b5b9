import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import { attach } from "../../../runtime/support/attach.js";
import type { HttpSettings } from "../types.js";
import { Tap } from "./tap.js";
import { TapBudget } from "./tap-budget.js";

const REQUEST_START = "http.server.request.start";
const RESPONSE_FINISH = "http.server.response.finish";

/**
 * A parser that runs first rounds numbers, moves files away and lets other middleware edit its result. So the bytes of
 * each request that has a key are noted as they arrive, before any framework sees it. The result stops that, and drops
 * what is held.
 */
export function startBodyTap({ lowerCaseHeader, maxBodyBytes }: HttpSettings): () => void {
  const budget = new TapBudget(maxBodyBytes);

  function onRequest(message: unknown): void {
    const request = requestOf(message);
    if (request.headers[lowerCaseHeader] === undefined) return;
    if (Number(request.headers["content-length"]) > maxBodyBytes) return;

    const tap = new Tap(request, maxBodyBytes, budget);
    const { push } = request;
    attach(request, {
      push(chunk: Buffer | null, encoding) {
        if (Buffer.isBuffer(chunk)) tap.add(chunk);
        return push.call(request, chunk, encoding);
      },
    });
  }

  function onResponse(message: unknown): void {
    Tap.of(requestOf(message))?.drop();
  }

  subscribe(REQUEST_START, onRequest);
  subscribe(RESPONSE_FINISH, onResponse);
  return () => {
    unsubscribe(REQUEST_START, onRequest);
    unsubscribe(RESPONSE_FINISH, onResponse);
    budget.close();
  };
}

function requestOf(message: unknown): IncomingMessage {
  return (message as { request: IncomingMessage }).request;
}
