import type { PayloadCodec } from "../../runtime/codecs/payload-codec.js";
import type { StoredResponse } from "./types.js";

const FORMAT = 1;
const LINE_FEED = 0x0a;

/**
 * How HTTP responses are stored: the JSON line `[1, status, headers]`, then the body's bytes. A decoded body is a view
 * of the given bytes. Stored records depend on this format: every later release must read it.
 */
export const StoredResponseCodec = {
  /** The bytes to store for a response. */
  encode({ status, headers, body }: StoredResponse): Buffer {
    return Buffer.concat([Buffer.from(`${JSON.stringify([FORMAT, status, headers])}\n`), body]);
  },

  /** The response in stored bytes. It throws on a format that it does not know. */
  decode(bytes: Uint8Array): StoredResponse {
    const stored = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const lineEnd = stored.indexOf(LINE_FEED);
    const [format, status, headers] = JSON.parse(stored.toString("utf8", 0, lineEnd));
    if (format !== FORMAT) throw new Error("its response is in an unknown format");
    return { status, headers, body: stored.subarray(lineEnd + 1) };
  },
} satisfies PayloadCodec<StoredResponse>;
