import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Agent, type ClientRequest, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { brotliDecompressSync, unzipSync } from "node:zlib";
import * as assert from "uvu/assert";

export interface Sent {
  readonly method?: string;
  readonly path?: string;
  /** Null sends none. Default: the client's own. */
  readonly key?: string | string[] | null;
  readonly type?: string;
  /** An array is sent in chunks, with no length. Null sends none. */
  readonly body?: string | Buffer | Buffer[] | null;
  readonly headers?: Record<string, string | undefined>;
}

/** One user with one key, on connections that are kept alive. */
export class Client {
  readonly key = randomUUID();
  readonly agent = new Agent({ keepAlive: true });

  constructor(readonly port: number) {}

  /** Sends the head alone. */
  open({ method = "POST", path = "/work", key = this.key, type = "application/json", body, headers }: Sent = {}) {
    const all = {
      "x-user": "user-1",
      "idempotency-key": key ?? undefined,
      "content-type": body === null ? undefined : type,
      ...headers,
    };
    const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const { port, agent } = this;
    return request({ host: "127.0.0.1", port, agent, method, path, headers: given }).on("error", () => {});
  }

  start(sent: Sent = {}): ClientRequest {
    const { body = '{"amount":42}' } = sent;
    const outgoing = this.open(sent);
    if (!Array.isArray(body)) return outgoing.end(body);
    outgoing.flushHeaders();
    for (const chunk of body) outgoing.write(chunk);
    return outgoing.end();
  }

  send(sent: Sent = {}) {
    return responseTo(this.start(sent));
  }
}

export async function responseTo(outgoing: ClientRequest) {
  const [incoming] = await once(outgoing, "response");
  const raw = await buffer(incoming);
  const coding = incoming.headers["content-encoding"];
  const body = coding ? (coding === "br" ? brotliDecompressSync : unzipSync)(raw) : raw;
  return { status: incoming.statusCode, headers: incoming.headers, body, text: body.toString() };
}

export function assertFresh(response, status = 201) {
  assert.is(response.status, status, `${response.status}, not ${status}: ${response.text}`);
  assert.is(response.headers["idempotent-replayed"], undefined);
}

export function assertReplay(response, first) {
  assert.is(response.status, first.status, `${response.status}, not ${first.status}: ${response.text}`);
  assert.is(response.headers["idempotent-replayed"], "true");
  assert.is(response.headers["content-type"], first.headers["content-type"]);
  assert.ok(response.body.equals(first.body), `another body: ${response.text.slice(0, 200)}`);
}

export function assertProblem(response, status, name) {
  assert.is(response.status, status, `${response.status}, not ${status}: ${response.text.slice(0, 200)}`);
  assert.match(response.headers["content-type"], /^application\/problem\+json/);
  const problem = JSON.parse(response.text);
  assert.equal(Object.keys(problem), ["type", "title", "status", "detail"]);
  assert.equal([problem.type, problem.status], [`urn:onceward:problem:${name}`, status]);
}

export function multipart(boundary: string, file: string, fields = ["title", "note"]): Sent {
  const part = (disposition, content) =>
    `--${boundary}\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n${content}\r\n`;
  const parts = [...fields.map((name) => part(`name="${name}"`, name)), part('name="file"; filename="a.txt"', file)];
  const body = `${parts.join("")}--${boundary}--\r\n`;
  return { path: "/upload", type: `multipart/form-data; boundary=${boundary}`, body };
}
