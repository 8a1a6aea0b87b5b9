import { messageOf, warn } from "../support/warn.js";
import { describe, type Identity } from "./identity.js";
import type { Keyring } from "./keyring.js";

// The first byte of a stored payload says how to read the rest.
const CLEAR = "=";
const CLEAR_BYTE = Buffer.from(CLEAR);
const SEALED_BYTE = Buffer.from("*");

/** Turns a codec's output into the bytes that are stored, and back. */
export class Payloads {
  readonly #keyring: Keyring | undefined;

  constructor(
    readonly maxBytes: number,
    keyring: Keyring | undefined,
  ) {
    this.#keyring = keyring;
  }

  /** Throws when `content` is too large to keep. */
  pack(id: string, content: Uint8Array | string): Buffer {
    const clear = typeof content === "string" ? Buffer.from(CLEAR + content) : Buffer.concat([CLEAR_BYTE, content]);
    const size = clear.length - 1;
    if (size > this.maxBytes) throw new RangeError(`its ${size} bytes are over maxResultBytes (${this.maxBytes})`);
    return this.#keyring ? Buffer.concat([SEALED_BYTE, ...this.#keyring.seal(id, clear.subarray(1))]) : clear;
  }

  /** For a body that has run: what cannot be kept becomes null, which duplicates cannot replay but will not rerun. */
  packOrDrop(identity: Identity, encode: () => Uint8Array | string): Buffer | null {
    try {
      return this.pack(identity.id, encode());
    } catch (error) {
      const message = `The result of ${describe(identity)} cannot be kept for duplicates: ${messageOf(error)}`;
      warn("ONCEWARD_RESULT_NOT_KEPT", message, error);
      return null;
    }
  }

  /** The bytes may be shared among duplicates: they must not be changed or handed out. */
  unpack(id: string, payload: Buffer | null): Buffer {
    if (!payload) throw new Error("its result was not kept");
    if (payload[0] === CLEAR_BYTE[0]) return payload.subarray(1);
    if (payload[0] !== SEALED_BYTE[0]) throw new Error("its result is in an unknown format");
    if (!this.#keyring) throw new Error("its result is encrypted, and `encryption` is not configured");
    return this.#keyring.open(id, payload.subarray(1));
  }
}
