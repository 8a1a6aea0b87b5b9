import type { IncomingMessage } from "node:http";
import { Collector } from "../collector.js";
import type { BodyDigest, BodyHeaders } from "../exchange.js";
import { digestBody } from "../fingerprint.js";
import { Refusal } from "../problems.js";
import { Tap } from "./tap.js";

/** What is used of the state that Node keeps for a readable stream. */
interface StreamState {
  readonly ended: boolean;
  dataEmitted: boolean;
}

const NO_BODY = Buffer.alloc(0);

/** The digest of the bytes that the client sent, or undefined if another reader has taken them unseen. */
export function readNodeBody(
  request: IncomingMessage,
  headers: BodyHeaders,
  limit: number,
): BodyDigest | undefined | Promise<BodyDigest | undefined> {
  const tap = Tap.of(request);
  if (tap?.isTooLarge) throw Refusal.tooLarge(limit);
  if (tap?.digest) return tap.digest;

  // The tap keeps the digest, since the check of a framework that is mounted further in may ask again.
  const digestOf = (bytes: Buffer): BodyDigest => {
    const digest = digestBody(bytes, headers, limit);
    if (tap) tap.digest = digest;
    return digest;
  };
  const tapped = request.complete || declaresNoBody(request) ? tap?.drop() : undefined;
  if (tapped) return digestOf(tapped);
  if (request.readableEnded) return request.readableDidRead || tap ? unseen(tap) : digestOf(NO_BODY);
  if (request.destroyed) throw new Refusal("body-incomplete");

  const hasReader = request.readableDidRead || request.listenerCount("data") + request.listenerCount("readable") > 0;
  if (!hasReader && !request.readableEncoding) {
    tap?.drop();
    return peek(request, limit).then(digestOf);
  }
  // A multipart parser is done at the last boundary, which may come before the request's end.
  if (tap && request.readableFlowing) return untilStill(request).then(() => readNodeBody(request, headers, limit));
  return unseen(tap);
}

/** A retry whose tap is kept is compared by its bytes, and would not match what a parser has made of this request. */
function unseen(tap: Tap | undefined): undefined {
  if (tap?.isDropped) throw new Refusal("unavailable");
  return undefined;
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
      while (request.readableLength > 0 && body.length <= limit) body.add(readUnheard(request));
      if (body.length > limit) {
        stop();
        reject(Refusal.tooLarge(limit));
      } else if (hasArrived(request)) {
        stop();
        putBack(request, body.bytes);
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

/**
 * A reader may start during a peek, as the web stream of @hono/node-server does a moment after it is made. If it heard
 * these bytes now, it would get them again once they are put back.
 */
function readUnheard(request: IncomingMessage): Buffer {
  const listeners = request.rawListeners("data") as ((chunk: Buffer) => void)[];
  for (const listener of listeners) request.off("data", listener);
  const bytes: Buffer = request.read(request.readableLength);
  for (const listener of listeners) request.on("data", listener);
  return bytes;
}

/** Readers such as `Response` and @hono/node-server 2 refuse a stream whose `readableDidRead` is true. */
function putBack(request: IncomingMessage, bytes: Buffer): void {
  if (bytes.length > 0) request.unshift(bytes);
  stateOf(request).dataEmitted = false;
}

/** `complete` says this for HTTP/1 alone, and `readableEnded` only once it is too late to put anything back. */
function hasArrived(request: IncomingMessage): boolean {
  return stateOf(request).ended;
}

function stateOf(request: IncomingMessage): StreamState {
  return (request as unknown as { _readableState: StreamState })._readableState;
}

function untilStill(request: IncomingMessage): Promise<void> {
  return new Promise((resolve) => {
    for (const event of ["end", "pause", "close"]) request.once(event, resolve);
  });
}
