import { jsonCodec } from "../codecs/json.js";
import { structuredCodec } from "../codecs/structured.js";
import type { Settings } from "../operations/settings.js";
import type { Store } from "../operations/store.js";
import { COMPLETION_MODES } from "../plan/constants.js";
import { MIB } from "../plan/limits.js";
import { lazy } from "../support/lazy.js";
import { hasMethods, OptionReader } from "../support/option-reader.js";
import type { Feature } from "./types.js";

/** Narrow enough to stand in a quoted identifier, a string and a function body without escaping. */
const SCHEMA_NAME = /^[A-Za-z0-9_-]{1,63}$/;

const POLICY_OPTIONS = ["deduplication", "transactions", "resourceTransactions"];
const RECORD_OPTIONS = ["tenant", "listeners", "maxResultBytes", "encryption"];
const OPTIONS = ["store", "schema", "migrate", "idempotency", "codecs", ...POLICY_OPTIONS, ...RECORD_OPTIONS];

const policyReader = (): typeof import("./read-policies.js") => require("./read-policies.js");
const codecReader = (): typeof import("./read-codecs.js") => require("./read-codecs.js");
const encryption = (): typeof import("./read-encryption.js") => require("./read-encryption.js");

/** The settings are sound only if there are no faults. */
export function readSettings(options: unknown, features: readonly Feature[]): { settings: Settings; faults: string[] } {
  const reader = OptionReader.of("", options, [...OPTIONS, ...features.map(({ option }) => option)]);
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
  const custom = reader.has("codecs") ? codecReader().readCodecs(reader) : [];
  const codecs = new Map([...Object.entries({ json: jsonCodec, structured: structuredCodec }), ...custom]);
  const policies = lazy(() => policyReader().readAllPolicies(reader, { store, codecs, idempotency }));
  // Where nothing calls for a policy, the default one of `@Deduplicated` is made only if a method asks for it.
  const given =
    hasMethods(store, "connectionFor") || POLICY_OPTIONS.some((name) => reader.has(name)) ? policies() : undefined;
  const settings: Settings = {
    store,
    schema: { name: schemaName ?? "onceward", migrate: reader.boolean("migrate") ?? true },
    idempotency,
    codecs,
    get deduplication() {
      return policies().deduplication;
    },
    transactions: given?.transactions ?? new Map(),
    resourceTransactions: given?.resourceTransactions ?? new Map(),
    features: Object.fromEntries(
      features.map(({ option, read }) => [option, reader.has(option) ? read(reader) : undefined]),
    ),
    tenant: reader.callback("tenant"),
    listeners: reader.callbacks("listeners"),
    maxResultBytes: reader.integer("maxResultBytes", 1, 128 * MIB) ?? 4 * MIB,
    keyring: reader.has("encryption") ? encryption().readEncryption(reader) : undefined,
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
