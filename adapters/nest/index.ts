import type { IncomingMessage, ServerResponse } from "node:http";
import { setImmediate } from "node:timers";
import { from, isObservable, lastValueFrom, type Observable, of } from "rxjs";
import { ConfigurationError } from "../../runtime/errors.js";
import type { EndpointPlan } from "../../runtime/plan/plan.js";
import {
  ExpressExchange,
  FastifyExchange,
  type FastifyReply,
  type FastifyRequest,
  HandlerRun,
  registerRoute,
  serve,
} from "../http/toolkit.js";

// Nest's own metadata keys. Its package is not imported: it is ESM, which Jest cannot require.
const INTERCEPTORS = "__interceptors__";
const SERVER_SENT_EVENTS = "__sse__";
/** The methods through which Nest answers, on either platform. */
const SENDERS = ["send", "json", "redirect", "render", "view"] as const;
const ENDPOINT = Symbol("onceward.endpoint");

/** What reflect-metadata, which Nest loads, adds to `Reflect`. */
const metadata = Reflect as unknown as {
  getOwnMetadataKeys(target: object): unknown[];
  getMetadata(key: unknown, target: object): unknown;
  defineMetadata(key: unknown, value: unknown, target: object): void;
};

type Handler = (this: unknown, ...args: unknown[]) => unknown;
type EndpointRun = HandlerRun & { [ENDPOINT]?: EndpointPlan };

interface ExecutionContext {
  getType(): string;
  getHandler(): object;
  getArgs(): [IncomingMessage, ServerResponse] | [FastifyRequest, FastifyReply];
}

interface CallHandler {
  handle(): Observable<unknown>;
}

/** What generated code puts in the place of `@Idempotent` on a NestJS route. */
export function endpoint(plan: EndpointPlan): (target: object, name: unknown, descriptor: PropertyDescriptor) => void {
  registerRoute(plan);
  const interceptor = { intercept: (context: ExecutionContext, next: CallHandler) => intercept(plan, context, next) };
  return (_target, _name, descriptor) => {
    const handler = watched(plan, descriptor.value);
    const others = (metadata.getMetadata(INTERCEPTORS, handler) ?? []) as unknown[];
    metadata.defineMetadata(INTERCEPTORS, [...others, interceptor], handler);
    descriptor.value = handler;
  };
}

function intercept(plan: EndpointPlan, context: ExecutionContext, next: CallHandler): Promise<Observable<unknown>> {
  if (context.getType() !== "http") {
    throw new ConfigurationError([`${plan.name} takes its key from an HTTP header, so it serves no other transport.`]);
  }
  if (metadata.getMetadata(SERVER_SENT_EVENTS, context.getHandler())) {
    throw new ConfigurationError([
      `${plan.name} has @Sse, whose response Nest begins before a key can be checked. Remove @Idempotent, and start ` +
        "the work from a route of its own.",
    ]);
  }
  return new Promise((resolve, reject) => {
    function proceed(run: EndpointRun): void {
      run[ENDPOINT] = plan;
      // As a promise, the run goes on when a time-out further out unsubscribes.
      const result = run.step(() => lastValueFrom(next.handle()));
      result.catch((error) => run.fail(error));
      resolve(from(result));
    }

    const [request, response] = context.getArgs();
    const exchange =
      "raw" in response
        ? new FastifyExchange(request as FastifyRequest, response, proceed)
        : new ExpressExchange(request as IncomingMessage, response, proceed);
    serve(plan, exchange).then((answer) => {
      if (!answer) return;
      answerInstead(response, () => exchange.send(answer));
      resolve(of(undefined));
    }, reject);
  });
}

/**
 * Outer interceptors must complete, or they would never release what they hold, and Nest then answers with what they
 * give. That call sends the replay or refusal instead. Under `@Res()` none comes.
 */
function answerInstead(response: object, send: () => void): void {
  const senders = response as Record<string, unknown>;
  const originals = SENDERS.map((name) => senders[name]);
  let isSent = false;
  function sendOnce(): void {
    if (isSent) return;
    isSent = true;
    send();
  }
  function standIn(): object {
    for (const [index, name] of SENDERS.entries()) senders[name] = originals[index];
    sendOnce();
    return response;
  }
  for (const name of SENDERS) senders[name] = standIn;
  setImmediate(sendOnce);
}

/** An interceptor further in may give up on the handler, so only the method itself shows when that has ended. */
function watched(plan: EndpointPlan, handler: Handler): Handler {
  function watchedHandler(this: unknown, ...args: unknown[]): unknown {
    const run: EndpointRun | undefined = HandlerRun.current();
    if (run?.[ENDPOINT] !== plan) return handler.apply(this, args);
    return run.step(async () => {
      const result = await handler.apply(this, args);
      // Nest would drop an observable, and the response with it, when the client leaves.
      return isObservable(result) ? await lastValueFrom(result) : result;
    });
  }
  for (const key of metadata.getOwnMetadataKeys(handler)) {
    metadata.defineMetadata(key, metadata.getMetadata(key, handler), watchedHandler);
  }
  return Object.defineProperty(watchedHandler, "name", { value: handler.name });
}
