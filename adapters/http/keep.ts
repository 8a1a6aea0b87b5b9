import { type OutgoingHttpHeaders, validateHeaderName, validateHeaderValue } from "node:http";
import { andThen, type Eventual } from "../../runtime/support/and-then.js";
import { decodeContent } from "./content-coding.js";
import type { Answer } from "./exchange.js";
import { handlersHeaders } from "./headers.js";
import { StoredResponseCodec } from "./stored-response.js";
import type { HttpSettings, StoredResponse } from "./types.js";

type Response = Pick<Answer, "status" | "headers" | "body"> & { readonly inherited?: OutgoingHttpHeaders };

/** The bytes to store for a final answer. It fails, with the reason, for one that cannot be kept. */
export function keep(response: Response, { sanitize }: HttpSettings, limit: number): Eventual<Buffer> {
  const whole = wholeResponse(response, limit);
  const plain = whole.headers["content-encoding"] ? decompressed(whole, limit) : whole;
  return andThen(sanitize ? andThen(plain, (each) => sanitized(each, sanitize)) : plain, StoredResponseCodec.encode);
}

function wholeResponse({ status, headers, inherited, body }: Response, limit: number): StoredResponse {
  if (status === undefined || !body || body.length > limit) {
    throw new Error(
      `its response was over maxResultBytes (${limit}), streamed for longer than its lease, or broke off`,
    );
  }
  // HEAD and 304 declare the length of a body that they do not have.
  const isCutShort = body.length > 0 && body.length < Number(headers["content-length"]);
  if (isCutShort) throw new Error("its response was shorter than its Content-Length");
  return { status, headers: handlersHeaders(headers, inherited), body };
}

/** The duplicate may accept other encodings than the first client did. */
async function decompressed(response: StoredResponse, limit: number): Promise<StoredResponse> {
  const { "content-encoding": coding, ...headers } = response.headers;
  const body = await decodeContent(response.body, String(coding), limit);
  return body ? { status: response.status, headers, body } : response;
}

async function sanitized(response: StoredResponse, sanitize: Required<HttpSettings>["sanitize"]) {
  // The first client's bytes must not change with the copy.
  const { status, headers, body } = await sanitize({ ...response, body: Buffer.from(response.body) });
  if (!Number.isInteger(status) || status < 200 || status > 599)
    throw new Error("`http.sanitize` gave no valid status");
  const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  const kept = handlersHeaders(Object.fromEntries(named));
  for (const [name, value] of Object.entries(kept)) {
    validateHeaderName(name);
    validateHeaderValue(name, String(value));
  }
  return { status, headers: kept, body: Buffer.from(body) } satisfies StoredResponse;
}
