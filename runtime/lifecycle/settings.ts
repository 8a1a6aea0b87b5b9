import type { HttpSettings } from "../../adapters/http/options.js";
import type { Codec } from "../codecs/payload-codec.js";
import type { TenantSource } from "../context/tenant.js";
import { InvalidArgumentError } from "../errors.js";
import { type CompletionMode, DEFAULT_POLICY, type Timing } from "../plan/plan.js";
import type { Listener } from "../records/events.js";
import type { SchemaSettings, Store } from "../records/store.js";
import type { Database } from "../transactions/database.js";
import type { TransactionPolicy } from "../transactions/policy.js";
import type { ErrorMatcher, ResourceTransactionOptions } from "./options.js";

/** The options, checked and with their defaults. Durations are in milliseconds. */
export interface Settings extends NamedSettings {
  readonly store: Store;
  readonly schema: SchemaSettings;
  readonly idempotency: Required<Timing> & { readonly completionMode: CompletionMode | undefined };
  readonly http: HttpSettings | undefined;
  readonly tenant: TenantSource | undefined;
  readonly listeners: readonly Listener[];
  readonly maxResultBytes: number;
  readonly encryptionKeys: readonly Buffer[] | undefined;
}

interface Named {
  readonly codecs: Codec;
  readonly deduplication: DeduplicationPolicy;
  readonly transactions: TransactionPolicy;
  readonly resourceTransactions: ResourcePolicy;
}

type NamedSettings = { readonly [Section in keyof Named]: ReadonlyMap<string, Named[Section]> };

export interface DeduplicationPolicy {
  readonly namespace: string;
  readonly codec: Codec;
  readonly retention: number | null;
  readonly lease: number;
  readonly waitTimeout: number;
  readonly effects: "external" | "transactional";
  readonly finalErrors: readonly ErrorMatcher[];
  readonly retryableErrors: readonly ErrorMatcher[];
}

export interface ResourcePolicy {
  readonly name: string;
  readonly coordinator: Database;
  readonly participants: ReadonlyMap<string, Database>;
  readonly timeout: number;
  readonly lockTimeout: number;
  readonly authorize: ResourceTransactionOptions["authorize"];
}

/** Describes a codec or policy that is not configured, or gives undefined for one that is. */
export function missingName<Section extends keyof Named>(
  settings: Pick<NamedSettings, Section>,
  section: Section,
  name: string,
): string | undefined {
  if (settings[section].has(name)) return undefined;
  if (section === "transactions" && name === DEFAULT_POLICY) {
    return "the default transaction policy, but the memory store has no transactions. Use embedded() or postgres().";
  }
  const known = [...settings[section].keys()].map((each) => JSON.stringify(each)).join(", ") || "none";
  const kind = section === "codecs" ? "codec" : "policy";
  return `the ${kind} ${JSON.stringify(name)}, which is not in \`${section}\` (it has ${known}).`;
}

export function lookUp<Section extends keyof Named>(
  settings: NamedSettings,
  section: Section,
  name: string,
): Named[Section] {
  const found = settings[section].get(name);
  if (!found) throw new InvalidArgumentError(`The call names ${missingName(settings, section, name)}`);
  return found;
}
