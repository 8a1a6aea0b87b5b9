import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { andThen } from "../../../runtime/support/and-then.js";
import type { Answer, BodyHeaders, Exchange, HoldLimits, RequestBody } from "../exchange.js";
import type { HandlerRun } from "../handler-run.js";
import type { StoredResponse } from "../types.js";
import { HeldResponse } from "./held-response.js";
import { isBodyUnread, readNodeBody } from "./request-body.js";

/** What Express and Fastify both add to a request. */
export interface ParsedRequest {
  /** Missing in the Fastify 4 that the first releases of Nest 10 bring. */
  readonly originalUrl?: string;
  readonly body?: unknown;
  readonly rawBody?: unknown;
}

/** An exchange on a framework that writes to Node's own response. */
export abstract class NodeExchange implements Exchange {
  constructor(
    readonly request: ParsedRequest,
    protected readonly incoming: IncomingMessage,
    protected readonly outgoing: ServerResponse,
    readonly proceed: (run: HandlerRun) => void,
  ) {}

  get method(): string {
    return this.incoming.method as string;
  }

  get target(): string {
    return this.request.originalUrl ?? (this.incoming.url as string);
  }

  get isSpoiled(): boolean {
    return this.outgoing.headersSent || (this.incoming.destroyed && isBodyUnread(this.incoming));
  }

  header(name: string): string | undefined {
    return this.incoming.headers[name]?.toString();
  }

  readBody(headers: BodyHeaders, limit: number): RequestBody | Promise<RequestBody> {
    return andThen(readNodeBody(this.incoming, headers, limit), (digest) => digest ?? this.#leftByParser());
  }

  capture(run: HandlerRun, limits: HoldLimits): Promise<Answer> {
    const held = new HeldResponse(this.outgoing, this.responseHeaders(), limits, run);
    this.proceed(run);
    return held.ready;
  }

  /** Sends a replay or a refusal, unless a time-out has answered in the meantime. */
  send(response: StoredResponse): void {
    this.incoming.resume();
    if (!this.outgoing.headersSent) this.write(response);
  }

  protected abstract responseHeaders(): OutgoingHttpHeaders;

  protected abstract write(response: StoredResponse): void;

  #leftByParser(): RequestBody {
    const { rawBody, body } = this.request;
    return Buffer.isBuffer(rawBody) ? rawBody : { parsed: body };
  }
}
