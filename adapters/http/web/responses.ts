import type { OutgoingHttpHeaders } from "node:http";

export function headersOf({ headers }: Response): OutgoingHttpHeaders {
  const values: OutgoingHttpHeaders = Object.fromEntries(headers);
  if (values["set-cookie"]) values["set-cookie"] = headers.getSetCookie();
  return values;
}

/**
 * The body, where no stream need be read for it. @hono/node-server's responses keep theirs as it was given, and making
 * a stream of it costs more than all the rest of a request.
 */
export function bodyAtHand(response: Response): Buffer | undefined {
  const cache = Object.getOwnPropertySymbols(response).find(({ description }) => description === "cache");
  const given: unknown = cache && Reflect.get(response, cache)?.[1];
  if (typeof given === "string" || given instanceof Uint8Array) return Buffer.from(given);
  return response.body ? undefined : Buffer.alloc(0);
}

/** A status such as 204 allows no body, not even an empty one. */
export function bodyOrNull<Body>(body: Body): Body | null {
  return Buffer.isBuffer(body) && body.length === 0 ? null : body;
}

export function toResponse(
  status: number,
  headers: OutgoingHttpHeaders,
  body: Buffer | ReadableStream<Uint8Array>,
  statusText?: string,
): Response {
  const pairs = Object.entries(headers).flatMap(([name, values]) => [values].flat().map((one) => [name, String(one)]));
  return new Response(bodyOrNull(body), { status, statusText, headers: new Headers(pairs as [string, string][]) });
}
