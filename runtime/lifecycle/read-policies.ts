import type { Codec } from "../codecs/payload-codec.js";
import { missingName } from "../operations/look-up.js";
import { isErrorClass, labelOf } from "../operations/recorded-error.js";
import type { ErrorMatcher, Settings } from "../operations/settings.js";
import type { Database, Store } from "../operations/store.js";
import { DEFAULT_POLICY } from "../plan/constants.js";
import { hasMethods, OptionReader } from "../support/option-reader.js";
import type { Isolation, Nesting } from "../transactions/driver.js";
import { readNamed } from "./read-named.js";

const MAX_RETRIES = 1000;
const MAX_PARTICIPANTS = 100;
const ISOLATION_LEVELS: readonly Isolation[] = ["read committed", "repeatable read", "serializable"];
const NESTINGS: readonly Nesting[] = ["join", "savepoint", "new", "mandatory"];
const MATCHERS = "an array of error classes or predicates";

export type Policies = Pick<Settings, "deduplication" | "transactions" | "resourceTransactions">;

export function readAllPolicies(
  options: OptionReader,
  basics: Pick<Settings, "store" | "codecs" | "idempotency">,
): Policies {
  return {
    deduplication: readDeduplication(options, basics),
    transactions: readTransactions(options, basics.store),
    resourceTransactions: readResourceTransactions(options),
  };
}

function readDeduplication(
  options: OptionReader,
  defaults: Pick<Settings, "codecs" | "idempotency">,
): Settings["deduplication"] {
  const known = [
    "namespace",
    "codec",
    "retention",
    "lease",
    "waitTimeout",
    "effects",
    "finalErrors",
    "retryableErrors",
  ];
  return readPolicies(options, "deduplication", known, true, (reader, name) => {
    const codecName = reader.name("codec") ?? "structured";
    const missingCodec = missingName(defaults, "codecs", codecName);
    if (missingCodec) reader.refuse("codec", `names ${missingCodec.slice(0, -1)}`);

    const finalErrors = reader.callbacks<ErrorMatcher>("finalErrors", MATCHERS);
    const classes = new Set(finalErrors.filter(isErrorClass));
    if (new Set([...classes].map((errorClass) => labelOf(errorClass, finalErrors))).size < classes.size) {
      reader.refuse("finalErrors", "lists two classes with one name, which a replay could not tell apart");
    }
    return {
      namespace: reader.name("namespace") ?? name,
      codec: defaults.codecs.get(codecName) as Codec,
      retention: reader.duration("retention") ?? null,
      lease: reader.duration("lease") ?? defaults.idempotency.lease,
      waitTimeout: reader.duration("waitTimeout", { allowZero: true }) ?? defaults.idempotency.waitTimeout,
      effects: reader.oneOf("effects", ["external", "transactional"] as const) ?? "external",
      finalErrors,
      retryableErrors: reader.callbacks<ErrorMatcher>("retryableErrors", MATCHERS),
    };
  });
}

function readTransactions(options: OptionReader, store: Store | undefined): Settings["transactions"] {
  const known = ["database", "isolation", "readOnly", "timeout", "retries", "nesting"];
  // A missing store is a fault already, and should not bring one for each policy with it.
  const mayUseStore = store === undefined || isDatabase(store);
  return readPolicies(options, "transactions", known, mayUseStore, (reader, name) => ({
    name,
    database: mayUseStore && !reader.has("database") ? (store as Database) : readDatabase(reader, "database"),
    isolation: reader.oneOf("isolation", ISOLATION_LEVELS),
    readOnly: reader.boolean("readOnly") ?? false,
    timeout: reader.duration("timeout") ?? 300_000,
    retries: reader.integer("retries", 0, MAX_RETRIES) ?? 0,
    nesting: reader.oneOf("nesting", NESTINGS) ?? "join",
  }));
}

function readResourceTransactions(options: OptionReader): Settings["resourceTransactions"] {
  const known = ["coordinator", "participants", "timeout", "lockTimeout", "authorize"];
  return readPolicies(options, "resourceTransactions", known, false, (reader, name) => {
    const participants = readNamed(reader, "participants", readDatabase);
    if (participants.size === 0 || participants.size > MAX_PARTICIPANTS) {
      reader.refuse("participants", `must name from 1 to ${MAX_PARTICIPANTS} databases`);
    }
    return {
      name,
      coordinator: readDatabase(reader, "coordinator"),
      participants,
      timeout: reader.duration("timeout") ?? 30_000,
      lockTimeout: reader.duration("lockTimeout") ?? 5000,
      authorize: reader.callback("authorize"),
    };
  });
}

function readPolicies<Policy>(
  options: OptionReader,
  section: string,
  known: readonly string[],
  hasDefault: boolean,
  read: (reader: OptionReader, name: string) => Policy,
): Map<string, Policy> {
  const policies = readNamed(options, section, (reader, name) => read(reader.section(name, known), name));
  if (hasDefault && !policies.has(DEFAULT_POLICY)) {
    policies.set(DEFAULT_POLICY, read(OptionReader.of(section, {}, known), DEFAULT_POLICY));
  }
  return policies;
}

function readDatabase(reader: OptionReader, name: string): Database {
  return reader.required(name, () => reader.value<Database>(name, "what postgres() or embedded() returns", isDatabase));
}

function isDatabase(value: unknown): value is Database {
  return hasMethods(value, "connectionFor");
}
