import type { IncomingMessage } from "node:http";
import { performance } from "node:perf_hooks";
import { Collector } from "../collector.js";
import type { BodyDigest } from "../exchange.js";

const TAP = Symbol.for("onceward.tap");

type Tapped = IncomingMessage & { [TAP]?: Tap };

/** Whoever counts the memory that taps hold. */
export interface TapAccount {
  charge(tap: Tap, bytes: number): void;
  release(tap: Tap, bytes: number): void;
}

/**
 * One request's body, noted as it arrives. The check that reads it may belong to another copy of this package, which
 * would not know this copy's classes, so a tap throws nothing and gives only plain data.
 */
export class Tap {
  readonly #account: TapAccount;
  readonly #limit: number;
  #body: Collector | undefined;
  isTooLarge = false;
  /** What stands for the bytes once they have been let go. */
  digest: BodyDigest | undefined;
  lastChunkAt = 0;

  constructor(
    readonly request: IncomingMessage,
    limit: number,
    account: TapAccount,
  ) {
    this.#account = account;
    this.#limit = limit;
    this.#body = new Collector(Number(request.headers["content-length"] ?? limit));
    (request as Tapped)[TAP] = this;
  }

  /** Undefined unless the request came with a key to an HTTP/1 server. */
  static of(request: IncomingMessage): Tap | undefined {
    return (request as Tapped)[TAP];
  }

  get isDropped(): boolean {
    return this.#body === undefined;
  }

  add(chunk: Buffer): void {
    const body = this.#body;
    if (!body) return;
    if (body.length + chunk.length > this.#limit) {
      this.isTooLarge = true;
      this.drop();
      return;
    }
    const { capacity } = body;
    body.add(chunk);
    this.lastChunkAt = performance.now();
    this.#account.charge(this, body.capacity - capacity);
  }

  /** Lets the bytes go, and notes no more. Gives them, unless they had gone already. */
  drop(): Buffer | undefined {
    const body = this.#body;
    this.#body = undefined;
    if (body) this.#account.release(this, body.capacity);
    return body?.bytes;
  }
}
