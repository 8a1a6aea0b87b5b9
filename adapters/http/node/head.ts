import type { OutgoingHttpHeaders, ServerResponse } from "node:http";

/** Does to a response what `writeHead` would do with these arguments, short of sending anything. */
export function applyHead(response: ServerResponse, [status, message, headers = message]: unknown[]): void {
  if (!(Number(status) >= 100 && Number(status) <= 999)) throw new RangeError(`Invalid status code: ${status}`);
  response.statusCode = Math.trunc(Number(status));
  if (typeof message === "string") response.statusMessage = message;
  if (Array.isArray(headers)) {
    const list: string[] = Array.isArray(headers[0]) ? headers.flat() : headers;
    for (let index = 0; index < list.length; index += 2) response.removeHeader(list[index] as string);
    for (let index = 0; index < list.length; index += 2) {
      response.appendHeader(list[index] as string, list[index + 1] as string);
    }
  } else if (typeof headers === "object" && headers) {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
  }
}

/** Leaves a response with this status and these headers alone. Those that it already has keep their spelling. */
export function setHead(response: ServerResponse, status: number, headers: OutgoingHttpHeaders): void {
  response.statusCode = status;
  const present = response.getHeaders();
  for (const name in present) if (headers[name] === undefined) response.removeHeader(name);
  for (const name in headers) {
    const value = headers[name];
    if (value !== undefined && value !== present[name]) response.setHeader(name, value);
  }
}
