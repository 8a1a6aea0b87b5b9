import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import { environmentOrUndefined } from "../../../runtime/lifecycle/active.js";
import { attach } from "../../../runtime/support/attach.js";
import { Collector } from "../collector.js";
import { Refusal } from "../problems.js";

const TAP = Symbol("onceward.tap");

type Tapped = IncomingMessage & { [TAP]?: { readonly body: Collector; readonly limit: number } };

// A parser that runs first rounds numbers, moves files away and lets other middleware edit its result. So the bytes of
// each request that has a key are noted as they arrive, before any framework sees it.
subscribe("http.server.request.start", (message) => {
  const { request } = message as { request: Tapped };
  const http = environmentOrUndefined()?.settings.http;
  if (!http || request.headers[http.lowerCaseHeader] === undefined) return;
  if (Number(request.headers["content-length"]) > http.maxBodyBytes) return;

  const body = new Collector();
  const limit = http.maxBodyBytes;
  const { push } = request;
  request[TAP] = { body, limit };
  attach(request, {
    push(chunk: Buffer | null, encoding) {
      if (Buffer.isBuffer(chunk) && body.length <= limit) body.add(chunk);
      return push.call(request, chunk, encoding);
    },
  });
});

/** The body so far, on an HTTP/1 server. Throws once it is over `maxBodyBytes`. */
export function tappedBody(request: IncomingMessage): Buffer | undefined {
  const tap = (request as Tapped)[TAP];
  if (tap && tap.body.length > tap.limit) throw Refusal.tooLarge(tap.limit);
  return tap?.body.bytes;
}
