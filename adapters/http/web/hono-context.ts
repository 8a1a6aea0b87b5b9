import type { IncomingMessage } from "node:http";
import { HandlerRun } from "../handler-run.js";

/** What is used of Hono's context. Hono's own types differ between its ESM and CommonJS builds. */
export interface HonoContext {
  readonly req: {
    raw: Request;
    readonly url: string;
    readonly method: string;
    readonly routeIndex: number;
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

const FINALIZER = Symbol("onceward.finalizer");

type Watched = HonoContext & { [FINALIZER]?: "run" | "outsider" };

// One for all contexts: accessors made afresh would keep each request alive until the next full collection.
const FINALIZED: PropertyDescriptor = {
  get(this: Watched): boolean {
    return this[FINALIZER] !== undefined;
  },
  set(this: Watched, isFinalized: boolean): void {
    if (!isFinalized) this[FINALIZER] = undefined;
    else this[FINALIZER] ??= HandlerRun.current() === HandlerRun.of(this) ? "run" : "outsider";
  },
};

/** Starts to note who first gives the context a response. */
export function watchFinalizer(context: HonoContext): void {
  Object.defineProperty(context, "finalized", FINALIZED);
}

/** Whether that was middleware further out, such as a time-out. */
export function isFinalizedByOutsider(context: Watched): boolean {
  return context[FINALIZER] === "outsider";
}
