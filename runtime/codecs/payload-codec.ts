import type { Content } from "./content.js";

/**
 * Turns a result into bytes and back. Register it under `codecs`, and name it in `codec`. If either step throws,
 * duplicates get `ReplayUnavailableError`; the body does not run again.
 */
export interface PayloadCodec<T> {
  /** A string is stored as UTF-8. */
  encode(value: T): Uint8Array | string;
  /** Gives back the value that `encode` took. Records outlive a deployment, so keep reading older forms. */
  decode(bytes: Uint8Array): T;
}

/** A codec as the runtime calls it: `decode` may get bytes that other duplicates share. */
export interface Codec {
  /** It may throw as soon as the output is sure to pass `maxBytes`. */
  encode(value: unknown, maxBytes: number): Uint8Array | string;
  decode(content: Content): unknown;
}
