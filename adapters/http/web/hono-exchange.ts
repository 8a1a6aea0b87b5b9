import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { ignore } from "../../../runtime/support/deferred.js";
import { messageOf, warn } from "../../../runtime/support/warn.js";
import type { Answer, BodyHeaders, Exchange, HoldLimits, RequestBody } from "../exchange.js";
import type { HandlerRun } from "../handler-run.js";
import { withoutBodyHeaders } from "../headers.js";
import { isBodyUnread, readNodeBody } from "../node/request-body.js";
import { problem, Refusal } from "../problems.js";
import type { StoredResponse } from "../types.js";
import { type HonoContext, isFinalizedByOutsider, watchFinalizer } from "./hono-context.js";
import { watchLaterHandlers } from "./hono-handlers.js";
import { readStream } from "./read-stream.js";
import { bodyAtHand, bodyOrNull, headersOf, toResponse } from "./responses.js";

type Held = Pick<Answer, "status" | "headers" | "body" | "send">;

const LOST: Held = { status: undefined, headers: {}, body: undefined, send: ignore };

export class HonoExchange implements Exchange {
  readonly target: string;
  readonly #next: () => Promise<void>;
  readonly #incoming: IncomingMessage | undefined;

  constructor(
    readonly request: HonoContext,
    next: () => Promise<void>,
  ) {
    const { url } = request.req;
    this.target = url.slice(url.indexOf("/", url.indexOf("//") + 2));
    this.#next = next;
    const incoming = request.env?.incoming;
    // A request that the application makes to itself may carry the `env` of the one that it is serving.
    this.#incoming = incoming?.url === this.target ? incoming : undefined;
    watchLaterHandlers(request);
  }

  get method(): string {
    return this.request.req.method;
  }

  get isSpoiled(): boolean {
    return this.request.finalized || (this.#incoming?.destroyed === true && isBodyUnread(this.#incoming));
  }

  header(name: string): string | undefined {
    return this.request.req.header(name);
  }

  async readBody(headers: BodyHeaders, limit: number): Promise<RequestBody> {
    return (this.#incoming && (await readNodeBody(this.#incoming, headers, limit))) ?? (await this.#readWebBody(limit));
  }

  proceed(run: HandlerRun): Promise<void> {
    return run.run(this.#next);
  }

  async capture(run: HandlerRun, limits: HoldLimits): Promise<Answer> {
    const context = this.request;
    // Reading `context.res` here would make Hono copy the handler's response.
    const inherited = headersOf(context.newResponse(""));
    watchFinalizer(context);
    let held: Held;
    try {
      await this.proceed(run);
      const isOvertaken = isFinalizedByOutsider(context);
      if (context.error && !isOvertaken) run.fail(context.error);
      if (isOvertaken || run.isRunning) run.hasTimedOut = true;
      // Hono has dropped the handler's own response, and the time-out's is on its way.
      held = isOvertaken ? LOST : await this.#hold(limits);
    } catch (error) {
      run.fail(error);
      const send = (): never => {
        throw error;
      };
      held = { status: 500, headers: {}, body: undefined, send };
    }
    const incoming = this.#incoming;
    return {
      status: held.status,
      headers: held.headers,
      body: held.body,
      inherited,
      origin: run.origin(),
      isAwaited: false,
      isClientGone: incoming?.socket?.destroyed === true,
      isBodyUnread: incoming !== undefined && isBodyUnread(incoming),
      send: (replacement) => (replacement ? this.#replace(held.headers, replacement) : held.send()),
    };
  }

  /** A replay or a refusal, with the headers that earlier middleware has set. */
  respond({ status, headers, body }: StoredResponse): Response {
    this.#incoming?.resume();
    for (const [name, value] of Object.entries(headers)) this.request.header(name, String(value));
    return this.request.newResponse(bodyOrNull(body), status);
  }

  async #readWebBody(limit: number): Promise<RequestBody> {
    const { req } = this.request;
    if (!req.raw.body) return Buffer.alloc(0);
    const body = await (req.raw.bodyUsed ? this.#cachedBody() : readStream(req.raw.body, limit)).catch((thrown) => {
      throw thrown instanceof Refusal ? thrown : new Refusal("body-incomplete");
    });
    if (!Buffer.isBuffer(body) || body.length > limit) throw Refusal.tooLarge(limit);
    const { url, method, headers, signal } = req.raw;
    req.raw = new Request(url, { method, headers, signal, body });
    return body;
  }

  async #cachedBody(): Promise<Buffer> {
    const { req } = this.request;
    // From form data Hono would write a new body, which is not the one that the headers describe.
    const [kept = "formData"] = Object.keys(req.bodyCache);
    if (kept === "formData") throw new Refusal("body-unseen");
    return Buffer.from(await (await req.blob()).arrayBuffer());
  }

  async #hold(limits: HoldLimits): Promise<Held> {
    const context = this.request;
    if (!context.finalized) return { status: 500, headers: {}, body: undefined, send: ignore };
    const response = context.res;
    const { status } = response;
    const headers = headersOf(response);
    // The handler has written to Node's response itself.
    if (headers["x-hono-already-sent"]) return LOST;
    const atHand = bodyAtHand(response);
    if (atHand) return { status, headers, body: atHand, send: ignore };

    try {
      const content = await readStream(response.body as ReadableStream<Uint8Array>, limits.bytes, limits.time);
      const send = (): void => this.#set(toResponse(status, headers, content, response.statusText));
      return { status, headers, body: Buffer.isBuffer(content) ? content : undefined, send };
    } catch (error) {
      warn("ONCEWARD_RESPONSE_FAILED", `The stream of a response failed: ${messageOf(error)}`, error);
      return { status, headers, body: undefined, send: () => this.#replace(headers, problem("response-failed")) };
    }
  }

  #replace(headers: OutgoingHttpHeaders, replacement: StoredResponse): void {
    this.#set(
      toResponse(replacement.status, { ...withoutBodyHeaders(headers), ...replacement.headers }, replacement.body),
    );
  }

  #set(response: Response): void {
    // Hono would otherwise merge the old response's headers into the new one.
    this.request.res = undefined;
    this.request.res = response;
  }
}
