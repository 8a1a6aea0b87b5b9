import { types } from "node:util";
import { readHttpSettings } from "../../adapters/http/options.js";
import { customCodec } from "../codecs/custom-codec.js";
import { jsonCodec } from "../codecs/json.js";
import type { Codec, PayloadCodec } from "../codecs/payload-codec.js";
import { structuredCodec } from "../codecs/structured.js";
import { MIB } from "../plan/limits.js";
import { type BuiltInCodecName, COMPLETION_MODES } from "../plan/plan.js";
import { KEY_BYTES } from "../records/keyring.js";
import type { Store } from "../records/store.js";
import { SCHEMA_NAME } from "../sql/schema-name.js";
import { OptionReader } from "./option-reader.js";
import type { OncewardOptions } from "./options.js";
import { readDeduplication, readResourceTransactions, readTransactions } from "./read-policies.js";
import type { Settings } from "./settings.js";

const BUILT_IN_CODECS: Record<BuiltInCodecName, Codec> = { json: jsonCodec, structured: structuredCodec };

const OPTION_NAMES: readonly (keyof OncewardOptions)[] = [
  "store",
  "schema",
  "migrate",
  "idempotency",
  "codecs",
  "deduplication",
  "transactions",
  "resourceTransactions",
  "http",
  "tenant",
  "listeners",
  "maxResultBytes",
  "encryption",
];

/** The settings are sound only if there are no faults. */
export function readSettings(options: unknown): { settings: Settings; faults: string[] } {
  const reader = OptionReader.of("", options, OPTION_NAMES);
  const store = reader.required("store", (name) =>
    reader.value<Store>(name, "what postgres(), embedded() or memory() returns", (value) =>
      hasMethods(value, "openRecords"),
    ),
  );
  const schemaName = reader.value<string>(
    "schema",
    "1 to 63 letters, digits, underscores or hyphens",
    (name) => typeof name === "string" && SCHEMA_NAME.test(name),
  );
  const idempotency = readIdempotency(reader);
  const codecs = readCodecs(reader);
  const settings: Settings = {
    store,
    schema: { name: schemaName ?? "onceward", migrate: reader.boolean("migrate") ?? true },
    idempotency,
    codecs,
    deduplication: readDeduplication(reader, { codecs, idempotency }),
    transactions: readTransactions(reader, store),
    resourceTransactions: readResourceTransactions(reader),
    http: readHttpSettings(reader),
    tenant: reader.callback("tenant"),
    listeners: reader.callbacks("listeners"),
    maxResultBytes: reader.integer("maxResultBytes", 1, 128 * MIB) ?? 4 * MIB,
    encryptionKeys: readEncryptionKeys(reader),
  };
  return { settings, faults: reader.faults };
}

function readIdempotency(options: OptionReader): Settings["idempotency"] {
  const reader = options.section("idempotency", ["defaultTtl", "defaultLease", "defaultWait", "completionMode"]);
  return {
    ttl: reader.duration("defaultTtl") ?? 86_400_000,
    lease: reader.duration("defaultLease") ?? 30_000,
    waitTimeout: reader.duration("defaultWait", { allowZero: true }) ?? 10_000,
    completionMode: reader.oneOf("completionMode", COMPLETION_MODES),
  };
}

function readCodecs(options: OptionReader): Settings["codecs"] {
  const custom = options.named("codecs", (reader, name) => {
    if (Object.hasOwn(BUILT_IN_CODECS, name)) reader.refuse(name, "is built in, and cannot be replaced");
    const isCodec = (value: unknown): boolean => hasMethods(value, "encode", "decode");
    return customCodec(
      reader.required(name, () =>
        reader.value<PayloadCodec<unknown>>(name, "an object with encode and decode", isCodec),
      ),
    );
  });
  return new Map([...Object.entries(BUILT_IN_CODECS), ...custom]);
}

function readEncryptionKeys(options: OptionReader): Buffer[] | undefined {
  if (!options.has("encryption")) return undefined;
  const reader = options.section("encryption", ["keys"]);
  const areKeys = (keys: unknown): boolean =>
    Array.isArray(keys) && keys.length > 0 && keys.every((key) => keyBytes(key)?.length === KEY_BYTES);
  const expected = `an array of one or more keys of ${KEY_BYTES} bytes, or their base64 or hex`;
  const keys = reader.required("keys", (name) => reader.value<unknown[]>(name, expected, areKeys));
  return keys?.map(keyBytes) as Buffer[] | undefined;
}

function keyBytes(key: unknown): Buffer | undefined {
  if (types.isUint8Array(key)) return Buffer.from(key);
  const text = typeof key === "string" ? key.trim() : "";
  if (/^[\da-f]{64}$/i.test(text)) return Buffer.from(text, "hex");
  return /^[\w+/-]{43}=?$/.test(text) ? Buffer.from(text, "base64") : undefined;
}

function hasMethods(value: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof Object(value)[name] === "function");
}
