import type { OutgoingHttpHeaders } from "node:http";
import type { HandlerRun, Origin } from "./handler-run.js";
import type { StoredResponse } from "./types.js";

/** The bytes that the client sent or, where those are gone, their digest or what a parser made of them. */
export type RequestBody = Buffer | BodyDigest | { readonly parsed: unknown };

/** The `Content-Type` and `Content-Encoding` headers, which say how to read a body. */
export interface BodyHeaders {
  readonly type: string | undefined;
  readonly coding: string | undefined;
}

/** All that a fingerprint needs of a body's bytes, under the headers that they were read with. */
export interface BodyDigest extends BodyHeaders {
  /** Undefined if the body decompresses to more than the limit. */
  readonly form: string | Promise<string | undefined>;
}

/** One request and its response, as an adapter shows them to the core. */
export interface Exchange {
  /** What `caller` and `tenant` get. */
  readonly request: object;
  readonly method: string;
  /** The path and query. */
  readonly target: string;
  /** Whether something else has answered, or the connection has closed with the body still unread. */
  readonly isSpoiled: boolean;
  /** `name` is in lower case. */
  header(name: string): string | undefined;
  /** Leaves the body for the handler to read. Throws a `Refusal` past `limit` bytes. */
  readBody(headers: BodyHeaders, limit: number): RequestBody | Promise<RequestBody>;
  /** Starts the handler, whose response goes straight to the client. */
  proceed(run: HandlerRun): void | Promise<void>;
  /** Starts the handler, and holds its response back. Never rejects. */
  capture(run: HandlerRun, limits: HoldLimits): Promise<Answer>;
}

/** How much of a response is held back, and for how many milliseconds from its start. */
export interface HoldLimits {
  readonly bytes: number;
  readonly time: number;
}

/** A response of which nothing has been sent. */
export interface Answer {
  /** Undefined if none was ever begun. */
  readonly status: number | undefined;
  readonly headers: OutgoingHttpHeaders;
  /** The headers that were set before the handler started. */
  readonly inherited: OutgoingHttpHeaders;
  /** Undefined if it passed the limits, or broke off. */
  readonly body: Buffer | undefined;
  readonly origin: Origin;
  /** Whether its writer may be waiting for it to be sent. */
  readonly isAwaited: boolean;
  readonly isClientGone: boolean;
  /** Whether the request's body still lies in its connection's stream. */
  readonly isBodyUnread: boolean;
  /** Lets it go to the client, or sends `replacement` in its place. */
  send(replacement?: StoredResponse): void;
}
