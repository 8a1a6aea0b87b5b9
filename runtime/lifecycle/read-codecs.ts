import { customCodec } from "../codecs/custom-codec.js";
import type { Codec, PayloadCodec } from "../codecs/payload-codec.js";
import { BUILT_IN_CODECS } from "../plan/constants.js";
import { hasMethods, type OptionReader } from "../support/option-reader.js";
import { readNamed } from "./read-named.js";

export function readCodecs(options: OptionReader): Map<string, Codec> {
  return readNamed(options, "codecs", (reader, name) => {
    if (BUILT_IN_CODECS.some((builtIn) => builtIn === name)) reader.refuse(name, "is built in, and cannot be replaced");
    const isCodec = (value: unknown): boolean => hasMethods(value, "encode", "decode");
    const read = (): PayloadCodec<unknown> | undefined =>
      reader.value(name, "an object with encode and decode", isCodec);
    return customCodec(reader.required(name, read));
  });
}
