import { types } from "node:util";
import { type Content, toBuffer } from "./content.js";
import type { Codec, PayloadCodec } from "./payload-codec.js";

/** Holds an application's codec to the runtime's rules. */
export function customCodec(codec: PayloadCodec<unknown>): Codec {
  return {
    encode(value: unknown): Uint8Array | string {
      const encoded = codec.encode(value);
      if (typeof encoded === "string" ? encoded.isWellFormed() : types.isUint8Array(encoded)) return encoded;
      throw new TypeError("its codec gave neither bytes nor well-formed text");
    },
    decode: (content: Content): unknown => codec.decode(new Uint8Array(toBuffer(content))),
  };
}
