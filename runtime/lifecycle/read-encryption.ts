import { types } from "node:util";
import { KEY_BYTES, Keyring } from "../records/keyring.js";
import type { OptionReader } from "../support/option-reader.js";

export function readEncryption(options: OptionReader): Keyring | undefined {
  const reader = options.section("encryption", ["keys"]);
  const areKeys = (keys: unknown): boolean =>
    Array.isArray(keys) && keys.length > 0 && keys.every((key) => keyBytes(key)?.length === KEY_BYTES);
  const expected = `an array of one or more keys of ${KEY_BYTES} bytes, or their base64 or hex`;
  const keys = reader.required("keys", (name) => reader.value<unknown[]>(name, expected, areKeys));
  return keys && new Keyring(keys.map(keyBytes) as Buffer[]);
}

function keyBytes(key: unknown): Buffer | undefined {
  if (types.isUint8Array(key)) return Buffer.from(key);
  const text = typeof key === "string" ? key.trim() : "";
  if (/^[\da-f]{64}$/i.test(text)) return Buffer.from(text, "hex");
  return /^[\w+/-]{43}=?$/.test(text) ? Buffer.from(text, "base64") : undefined;
}
