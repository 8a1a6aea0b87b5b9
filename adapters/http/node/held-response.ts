import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Readable } from "node:stream";
import { attach } from "../../../runtime/support/attach.js";
import { deferred } from "../../../runtime/support/deferred.js";
import { backgroundTimer, clearTimeout } from "../../../runtime/support/time.js";
import { Collector } from "../collector.js";
import type { Answer, HoldLimits } from "../exchange.js";
import type { HandlerRun, Origin } from "../handler-run.js";
import { withoutBodyHeaders } from "../headers.js";
import type { StoredResponse } from "../types.js";
import { HangUp } from "./hang-up.js";
import { applyHead, setHead } from "./head.js";
import { isBodyUnread } from "./request-body.js";

const HELD = Symbol("onceward.held");

type Holding = ServerResponse & { [HELD]: HeldResponse };
type Method = (this: ServerResponse, ...args: unknown[]) => unknown;
type Writers = Record<"writeHead" | "flushHeaders" | "write" | "end" | "destroy", Method>;

/** To its writers, a held response looks sent. Frameworks read these to tell whether a request has been answered. */
const HEADERS_SENT = reported("headersSent", (held) => held.status !== undefined);
const WRITABLE_ENDED = reported("writableEnded", (held) => held.isEnded);

/** Takes all that is written to a Node response, and sends none of it until `send`. */
export class HeldResponse implements Answer {
  status: number | undefined;
  headers: OutgoingHttpHeaders = {};
  body: Buffer | undefined;
  origin!: Origin;
  isEnded = false;
  isHeld = true;
  readonly #response: ServerResponse;
  readonly #limits: HoldLimits;
  readonly #run: HandlerRun;
  readonly #original: Writers;
  readonly #hangUp: HangUp;
  readonly #written = new Collector();
  readonly #ready = deferred<Answer>();
  readonly #finishListeners: number;
  /** The stream that is piped into the response, until something else carries on after it. */
  #source: Readable | undefined;
  #isStreamed = false;
  #isReady = false;
  #owesDrain = false;
  #timer: NodeJS.Timeout | undefined;
  #breakage: { readonly cause: unknown } | undefined;
  /** The callbacks of the writes that were told to wait. */
  readonly #waiting: (() => void)[] = [];

  constructor(
    response: ServerResponse,
    readonly inherited: OutgoingHttpHeaders,
    limits: HoldLimits,
    run: HandlerRun,
  ) {
    this.#response = response;
    this.#limits = limits;
    this.#run = run;
    this.#finishListeners = response.listenerCount("finish");
    this.#hangUp = new HangUp(response, () => this.#onHangUp());
    response.on("pipe", (source) => {
      this.#source = source;
    });

    const writers = response as unknown as Writers;
    const { writeHead, flushHeaders, write, end, destroy } = writers;
    this.#original = { writeHead, flushHeaders, write, end, destroy };
    // They stay in place after `send`, since later middleware may have wrapped them in turn.
    attach(writers, {
      writeHead: (...args) => (this.isHeld ? this.#writeHead(args) : writeHead.apply(response, args)),
      flushHeaders: () => (this.isHeld ? this.#write([""]) : flushHeaders.call(response)),
      write: (...args) => (this.isHeld ? this.#write(args) : write.apply(response, args)),
      end: (...args) => (this.isHeld ? this.#end(args) : end.apply(response, args)),
      destroy: (cause) => (this.isHeld ? this.#breakOff(cause) : destroy.call(response, cause)),
    });
    (response as Holding)[HELD] = this;
    Object.defineProperty(response, "headersSent", HEADERS_SENT);
    Object.defineProperty(response, "writableEnded", WRITABLE_ENDED);
  }

  /** Resolves once the response is whole, has passed the limits, or will never be whole. */
  get ready(): Promise<Answer> {
    return this.#ready.promise;
  }

  get isAwaited(): boolean {
    return this.#isStreamed || this.#response.listenerCount("finish") > this.#finishListeners;
  }

  get isClientGone(): boolean {
    return this.#hangUp.hasHappened;
  }

  get isBodyUnread(): boolean {
    return isBodyUnread(this.#response.req);
  }

  send(replacement?: StoredResponse): void {
    this.isHeld = false;
    try {
      if (replacement) this.#sendInstead(replacement);
      else if (this.#breakage || this.status === undefined) this.#destroy(this.#breakage?.cause);
      else this.#sendWritten(this.status);
    } catch (error) {
      // Node would have thrown this at the handler, which is past hearing it.
      this.#destroy(error);
    }
    this.#hangUp.reveal();
    for (const callback of this.#waiting) callback();
  }

  #sendInstead(replacement: StoredResponse): void {
    this.#response.statusMessage &&= "";
    const headers = {
      ...withoutBodyHeaders(this.headers),
      ...replacement.headers,
      "content-length": replacement.body.length,
    };
    setHead(this.#response, replacement.status, headers);
    this.#original.end.call(this.#response, replacement.body);
    // Whatever its writer still has to say is dropped.
    this.isHeld = !this.isEnded;
    this.isEnded = true;
  }

  #sendWritten(status: number): void {
    const response = this.#response;
    setHead(response, status, this.headers);
    if (this.isEnded) this.#original.end.call(response, this.#written.bytes);
    else if (this.#original.write.call(response, this.#written.bytes) && this.#owesDrain) response.emit("drain");
  }

  #destroy(cause: unknown): void {
    this.#original.destroy.call(this.#response, cause);
  }

  #writeHead(args: unknown[]): ServerResponse {
    if (this.status === undefined) {
      applyHead(this.#response, args);
      this.status = this.#response.statusCode;
      this.headers = this.#response.getHeaders();
      this.origin = this.#run.origin();
    }
    return this.#response;
  }

  #write([chunk, encoding, callback = encoding]: unknown[]): boolean {
    if (this.isEnded || this.#breakage) return false;
    if (this.#source?.errored) this.#source = undefined;
    // A writer may fill its buffer again as soon as it has been called back.
    this.#add(this.#written.length === 0 && chunk instanceof Uint8Array ? Buffer.from(chunk) : chunk, encoding);
    if (!this.#isStreamed && !this.#isReady) this.#after(this.#limits.time, () => this.#resolve());
    this.#isStreamed = true;
    if (this.#written.length > this.#limits.bytes) this.#resolve();

    if (typeof callback === "function") {
      if (this.#isReady) this.#waiting.push(callback as () => void);
      else process.nextTick(callback);
    }
    this.#owesDrain = this.#isReady;
    return !this.#isReady;
  }

  #end(args: unknown[]): ServerResponse {
    const callback = args.find((argument) => typeof argument === "function");
    if (callback) this.#response.once("finish", callback as () => void);
    if (this.isEnded || this.#breakage) return this.#response;
    const chunk = args[0] === callback ? "" : args[0] || "";
    // Older NestJS, and many a handler, answer a source's error with a bare end(), which would pass off half as whole.
    const isCutShort = this.#isStreamed && chunk === "" && this.#source?.errored && !this.#source.readableEnded;
    if (isCutShort) return this.#breakOff(undefined);
    this.#add(chunk, args[1]);
    this.isEnded = true;
    if (!this.#isReady) this.body = this.#written.bytes;
    this.#resolve();
    return this.#response;
  }

  #add(chunk: unknown, encoding: unknown): void {
    const textEncoding = typeof encoding === "string" ? (encoding as BufferEncoding) : undefined;
    const bytes = typeof chunk === "string" ? Buffer.from(chunk, textEncoding) : chunk;
    if (!(bytes instanceof Uint8Array)) throw new TypeError("A response takes a string, a Buffer or a Uint8Array.");
    // Through the response, so that middleware which waits for the head hears of it.
    if (this.status === undefined) this.#response.writeHead(this.#response.statusCode);
    this.#written.add(bytes);
  }

  #breakOff(cause: unknown): ServerResponse {
    if (!this.isEnded) this.#breakage ??= { cause };
    this.#giveUp();
    return this.#response;
  }

  #onHangUp(): void {
    // Express closes the connection itself when a handler throws in mid-response.
    if (this.#run.hasFailed && this.status !== undefined) this.#giveUp();
    else if (!this.#isStreamed && !this.#isReady) this.#awaitLateAnswer();
  }

  /** A handler that works through callbacks may still answer, or may have stopped without a sign. */
  #awaitLateAnswer(): void {
    this.#after(this.#limits.time, () => {
      if (!this.#run.isRunning) return this.#giveUp();
      this.#hangUp.reveal();
      this.#awaitLateAnswer();
    });
  }

  #giveUp(): void {
    this.origin ??= this.#run.origin();
    this.#resolve();
  }

  #after(ms: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = backgroundTimer(ms, action);
  }

  #resolve(): void {
    this.#isReady = true;
    clearTimeout(this.#timer);
    this.#ready.resolve(this);
  }
}

function reported(name: keyof ServerResponse, whileHeld: (held: HeldResponse) => boolean): PropertyDescriptor {
  return {
    configurable: true,
    get(this: Holding): unknown {
      return this[HELD].isHeld ? whileHeld(this[HELD]) : Reflect.get(Object.getPrototypeOf(this), name, this);
    },
  };
}
