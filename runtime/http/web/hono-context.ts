import type { IncomingMessage } from "node:http";
import { HandlerRun } from "../handler-run.js";

/** What is used of Hono's context. Hono's own types differ between its ESM and CommonJS builds. */
export interface HonoContext {
  readonly req: {
    raw: Request;
    readonly url: string;
    readonly method: string;
    readonly routeIndex: number;
    readonly matchedRoutes: readonly { readonly handler: { readonly name: string } }[];
    header(name: string): string | undefined;
    blob(): Promise<Blob>;
    readonly bodyCache: { readonly formData?: unknown };
  };
  /** `incoming` is there under @hono/node-server. */
  readonly env: { readonly incoming?: IncomingMessage } | undefined;
  readonly error: Error | undefined;
  readonly finalized: boolean;
  get res(): Response;
  set res(response: Response | undefined);
  header(name: string, value: string): void;
  newResponse(body: Uint8Array | string | null, status?: number): Response;
}

/** Notes whether middleware further out, such as a time-out, is the first to give the context a response. */
export function watchFinalized(context: HonoContext): { readonly isFromOutside: boolean } {
  const watch = { isFromOutside: false };
  let isFinalized = false;
  Object.defineProperty(context, "finalized", {
    get: () => isFinalized,
    set(value: boolean) {
      if (!isFinalized) watch.isFromOutside = HandlerRun.current() !== HandlerRun.of(context);
      isFinalized = value;
    },
  });
  return watch;
}
