import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import { environmentOrUndefined } from "../../configuration/active.js";
import { Collector } from "../collector.js";

const TAP = Symbol("onceward.tap");

type Tapped = IncomingMessage & { [TAP]?: Collector };

// A parser that runs first rounds numbers, moves files away and lets other middleware edit its result. So the bytes of
// each request that has a key are noted as they arrive, before any framework sees it.
subscribe("http.server.request.start", (message) => {
  const { request } = message as { request: Tapped };
  const http = environmentOrUndefined()?.settings.http;
  if (!http || request.headers[http.lowerCaseHeader] === undefined) return;
  if (Number(request.headers["content-length"]) > http.maxBodyBytes) return;

  const tap = new Collector();
  const { push } = request;
  request[TAP] = tap;
  request.push = (chunk: Buffer | null, encoding) => {
    if (Buffer.isBuffer(chunk) && tap.length <= http.maxBodyBytes) tap.add(chunk);
    return push.call(request, chunk, encoding);
  };
});

/** The body so far, which stops growing once it is over `maxBodyBytes`. Only HTTP/1 servers have one. */
export function tappedBody(request: IncomingMessage): Buffer | undefined {
  return (request as Tapped)[TAP]?.bytes;
}
