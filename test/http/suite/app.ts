import type { Server } from "node:http";
import type { Readable } from "node:stream";

/** What a test tells a handler to answer. Each app does that in its framework's usual way. */
export interface Reply {
  readonly status?: number;
  readonly headers?: Record<string, string>;
  readonly json?: object;
  readonly bytes?: Buffer;
  readonly stream?: Readable;
  readonly file?: string;
}

export interface Script {
  /** Every route's handler. `body` is the request's, as that handler has read it. */
  handle(body: any): Promise<Reply>;
  /** Resolves when the time-out of /timed-outside and /timed-inside should fire. */
  timeOut(): Promise<void>;
}

/**
 * Starts an app on loopback. Before the check it has CORS, a request id copied from `x-trace`, compression, and
 * authentication that needs `x-user`. Its routes, each for POST:
 *
 * - /work, for PUT too, with the framework's usual parsers
 * - /bytes, whose handler reads the body itself
 * - /upload, with the framework's multipart parser
 * - /impatient, with a `waitTimeout` of zero, and /brief, with a `lease` of BRIEF
 * - /timed-outside and /timed-inside, with a time-out that answers 503, before or after the check
 */
export type StartApp = (script: Script) => Promise<{ server: Server; close(): Promise<unknown> }>;

export const BRIEF = "PT1S";
export const PARSER_LIMIT = 10 * 1024 * 1024;
