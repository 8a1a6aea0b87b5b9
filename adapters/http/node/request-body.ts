import type { IncomingMessage } from "node:http";
import { Collector } from "../collector.js";
import { Refusal } from "../problems.js";
import { tappedBody } from "./body-tap.js";

const NO_BODY = Buffer.alloc(0);

/** The bytes that the client sent, or undefined if another reader has taken them unseen. */
export function readNodeBody(
  request: IncomingMessage,
  limit: number,
): Buffer | undefined | Promise<Buffer | undefined> {
  const tapped = tappedBody(request);
  if (tapped && (request.complete || declaresNoBody(request))) return tapped;
  if (request.readableEnded) return request.readableDidRead ? undefined : NO_BODY;
  if (request.destroyed) throw new Refusal("body-incomplete");

  const hasReader = request.readableDidRead || request.listenerCount("data") + request.listenerCount("readable") > 0;
  if (!hasReader && !request.readableEncoding) return peek(request, limit);
  // A multipart parser is done at the last boundary, which may come before the request's end.
  return tapped && request.readableFlowing ? untilStill(request).then(() => readNodeBody(request, limit)) : undefined;
}

export function isBodyUnread(request: IncomingMessage): boolean {
  return request.readableLength > 0;
}

/** This holds on a real connection. A request that was made in the process may have a body all the same. */
function declaresNoBody({ headers }: IncomingMessage): boolean {
  return (headers["content-length"] ?? headers["transfer-encoding"] ?? "0") === "0";
}

/** Reads the whole body and puts it back. A stream does not end until it is asked for more than it has. */
function peek(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const body = new Collector();
    const stop = (): unknown => request.off("readable", take).off("close", breakOff);

    function take(): void {
      while (request.readableLength > 0 && body.length <= limit) body.add(request.read(request.readableLength));
      if (body.length > limit) {
        stop();
        reject(Refusal.tooLarge(limit));
      } else if (hasArrived(request)) {
        stop();
        if (body.length > 0) request.unshift(body.bytes);
        resolve(body.bytes);
      } else {
        request.read(0);
      }
    }

    function breakOff(): void {
      stop();
      reject(new Refusal("body-incomplete"));
    }

    if (hasArrived(request)) return take();
    // With a read under way, adding the listener starts no other, which would end a stream that turned out empty.
    request.read(0);
    request.on("readable", take).on("close", breakOff);
  });
}

/** `complete` says this for HTTP/1 alone, and `readableEnded` only once it is too late to put anything back. */
function hasArrived(request: IncomingMessage): boolean {
  return (request as unknown as { _readableState: { ended: boolean } })._readableState.ended;
}

function untilStill(request: IncomingMessage): Promise<void> {
  return new Promise((resolve) => {
    for (const event of ["end", "pause", "close"]) request.once(event, resolve);
  });
}
