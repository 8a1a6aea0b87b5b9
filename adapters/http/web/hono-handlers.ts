import { ConfigurationError } from "../../../runtime/errors.js";
import { HandlerRun } from "../handler-run.js";
import type { HonoContext } from "./hono-context.js";

type Handler = (context: HonoContext, next: () => Promise<unknown>) => unknown;

/** The router's own entry for a handler. Hono reads the function from it each time that it calls one. */
type Entry = [handler: Handler, route: unknown];

type Match = readonly [entry: Entry, parameters: unknown];

const NO_MATCHES =
  'idempotent() from "onceward/hono" cannot find the handlers of this route, so it could not tell whether one is ' +
  "still running after a time-out. It needs Hono 4.8 or later. If you have that, upgrade onceward.";

const watchedEntries = new WeakSet<Entry>();

/** Hono shows middleware the promise of the next handler alone, and a time-out hides the rest. So each is wrapped. */
export function watchLaterHandlers({ req }: HonoContext): void {
  for (const [entry] of matchesOf(req).slice(req.routeIndex + 1)) {
    if (watchedEntries.has(entry)) continue;
    watchedEntries.add(entry);
    entry[0] = watched(entry[0]);
  }
}

/**
 * The public `matchedRoutes` only describes the handlers. The entries are behind the getter that `hono/route` uses,
 * whose symbol is not exported and has no description, so it is known by what it gives.
 */
function matchesOf(req: HonoContext["req"]): readonly Match[] {
  for (const symbol of Object.getOwnPropertySymbols(Object.getPrototypeOf(req))) {
    const matches: unknown = Reflect.get(req, symbol)?.[0];
    if (Array.isArray(matches) && matches.length > req.routeIndex && matches.every(isMatch)) return matches;
  }
  throw new ConfigurationError([NO_MATCHES]);
}

function isMatch(match: unknown): match is Match {
  return Array.isArray(match) && Array.isArray(match[0]) && typeof match[0][0] === "function";
}

function watched(handle: Handler): Handler {
  return (context, next) => {
    const run = HandlerRun.of(context);
    if (!run) return handle(context, next);

    let isRestRunning = false;
    const runRest = async (): Promise<unknown> => {
      isRestRunning = true;
      try {
        return await next();
      } finally {
        isRestRunning = false;
      }
    };
    // This is noted at once, since the handler may end while the time-out's answer is still on its way to the check.
    const noteEnd = (): void => {
      if (isRestRunning) run.hasTimedOut = true;
    };
    const result = run.step(() => handle(context, runRest));
    if (result instanceof Promise) result.then(noteEnd, noteEnd);
    return result;
  };
}
