import type { OutgoingHttpHeaders } from "node:http";
import type { HeaderValues } from "./types.js";

export const REPLAYED_HEADER = "idempotent-replayed";

/** Headers of one connection, client or request, whoever set them. */
const NEVER_STORED = new RegExp(
  `^(?:${[
    "set-cookie2?|date|content-length|connection|keep-alive|proxy-.*|trailer|transfer-encoding|upgrade",
    "access-control-.*|(?:x-)?(?:request|correlation|trace)-id|traceparent|tracestate|server-timing|x-response-time",
    REPLAYED_HEADER,
  ].join("|")})$`,
);
const DESCRIBES_BODY = /^(?:content-(?!security)|etag$|last-modified$|transfer-encoding$|trailer$)/;

/** The headers that the handler set. Middleware sets the `inherited` ones again, for the duplicate's own request. */
export function handlersHeaders(headers: OutgoingHttpHeaders, inherited: OutgoingHttpHeaders = {}): HeaderValues {
  const own: HeaderValues = {};
  for (const name in headers) {
    const value = headers[name];
    if (value === undefined || NEVER_STORED.test(name)) continue;
    const isInherited = inherited[name] !== undefined && String(inherited[name]) === String(value);
    if (!isInherited || name === "content-type") own[name] = Array.isArray(value) ? value.map(String) : String(value);
  }
  return own;
}

/** What still holds when another body takes the place of the one that had `headers`. */
export function withoutBodyHeaders(headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !DESCRIBES_BODY.test(name)));
}
