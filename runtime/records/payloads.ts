import { isUtf8 } from "node:buffer";
import { type Content, mostBytes, toBuffer } from "../codecs/content.js";
import { messageOf, warn } from "../support/warn.js";
import { describe } from "./identity.js";
import type { Keyring } from "./keyring.js";
import type { Identity } from "./store.js";

// The first byte of a stored payload says how to read the rest. PostgreSQL can send text as it is, and bytes only in hex.
export const TEXT = "=";
const BYTES = "#";
const SEALED = "*";

/** The result of a void method has no bytes at all, which tells it from one that was not kept. */
export const VOID_PAYLOAD = "";

/** Turns a codec's output into the bytes that are stored, and back. */
export class Payloads {
  readonly #keyring: Keyring | undefined;
  readonly maxBytes: number;

  constructor({ maxResultBytes, keyring }: { readonly maxResultBytes: number; readonly keyring: Keyring | undefined }) {
    this.maxBytes = maxResultBytes;
    this.#keyring = keyring;
  }

  /** Throws when `content` is too large to keep. */
  pack(id: string, content: Uint8Array | string): Content {
    if (mostBytes(content) > this.maxBytes && Buffer.byteLength(content) > this.maxBytes) {
      throw new RangeError(`its ${Buffer.byteLength(content)} bytes are over maxResultBytes (${this.maxBytes})`);
    }
    if (this.#keyring) return marked(SEALED, this.#keyring.seal(id, content));
    if (typeof content === "string") return content.includes("\0") ? BYTES + content : TEXT + content;
    const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
    return marked(isUtf8(bytes) && !bytes.includes(0) ? TEXT : BYTES, [bytes]);
  }

  /** For a body that has run: what cannot be kept becomes null, which duplicates cannot replay but will not rerun. */
  packOrDrop(identity: Identity, encode: (maxBytes: number) => Uint8Array | string): Content | null {
    try {
      return this.pack(identity.id, encode(this.maxBytes));
    } catch (error) {
      warnNotKept(identity, error);
      return null;
    }
  }

  /** The bytes may be shared among duplicates: they must not be changed or handed out. */
  unpack(id: string, payload: Content | null): Content {
    if (!payload?.length) throw new Error(payload === null ? "its result was not kept" : "it gave no result");
    const isText = typeof payload === "string";
    const mark = isText ? payload.charAt(0) : payload.toString("latin1", 0, 1);
    const content = isText ? payload.slice(1) : payload.subarray(1);
    if (mark === TEXT || mark === BYTES) return content;
    if (mark !== SEALED) throw new Error("its result is in an unknown format");
    if (!this.#keyring) throw new Error("its result is encrypted, and `encryption` is not configured");
    return this.#keyring.open(id, toBuffer(content));
  }
}

export function warnNotKept(identity: Identity, cause: unknown): void {
  const message = `The result of ${describe(identity)} cannot be kept for duplicates: ${messageOf(cause)}`;
  warn("ONCEWARD_RESULT_NOT_KEPT", message, cause);
}

function marked(mark: string, parts: readonly Buffer[]): Buffer {
  return Buffer.concat([Buffer.from(mark), ...parts]);
}
