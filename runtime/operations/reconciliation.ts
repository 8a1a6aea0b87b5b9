import type { Content } from "../codecs/content.js";
import { currentTenant } from "../context/tenant.js";
import { InvalidArgumentError } from "../errors.js";
import { identify } from "../records/identity.js";
import type { Identity, InspectedRecord, Settlement, UnknownFilter } from "../records/store.js";
import { UUID } from "../support/digest.js";
import { readDuration } from "../support/read-duration.js";
import { messageOf } from "../support/warn.js";
import type { Environment } from "./environment.js";
import { inspecting } from "./maintenance.js";
import { decodeError, encodeError } from "./recorded-error.js";
import type { DeduplicationPolicy } from "./settings.js";

const PAGE_SIZE = 200;

/** What is known of one `@Deduplicated` key. */
export interface DeduplicationRecord {
  /** `failed`: a final error is recorded. `unknown`: the body may or may not have had its effect. */
  readonly state: "absent" | "running" | "completed" | "failed" | "unknown";
  /** Undefined where there are no tenants. */
  readonly tenant: string | undefined;
  /** `<class name>.<method name>`, unless the annotation names another. */
  readonly scope: string;
  /** The value of the method's `IdempotencyKey` parameter. */
  readonly key: string;
  /** What `currentOperation().id` gave the body: the id to look for at the provider. */
  readonly operationId: string;
  /** When the attempt began. Undefined when the record is absent. */
  readonly startedAt: Date | undefined;
  /** The final error, or the one that left the outcome unknown. There is none when the owner died. */
  readonly error: Error | undefined;
  /** Tells this attempt from a later one with the same key. */
  readonly attempt: string | undefined;
}

/** Which records `listUnknown` gives. */
export interface ListUnknownOptions {
  /** Default: only the current tenant's. */
  readonly allTenants?: boolean;
  /** Only calls that started at least this long ago, in ISO-8601. */
  readonly olderThan?: string;
}

/**
 * Looks at a deduplication policy's records, and settles unknown outcomes. `resolve`, `reject` and `release` act only
 * if that same attempt is still unknown, say whether they did, and shut its owner out of the record.
 */
export class Deduplication {
  readonly #environment: Environment;
  readonly #policy: DeduplicationPolicy;

  /** @internal */
  constructor(environment: Environment, policy: DeduplicationPolicy) {
    this.#environment = environment;
    this.#policy = policy;
  }

  /** The current tenant's record for a key. `scope` is `<class>.<method>` unless the annotation names another. */
  status(scope: string, key: string): Promise<DeduplicationRecord> {
    return inspecting(this.#environment, async (inspection) => {
      const identity = this.#identify({ tenant: currentTenant(this.#environment.settings.tenant), scope, key });
      return this.#present(identity, await inspection.inspect(identity.id));
    });
  }

  /** The records whose outcome is unknown, in no particular order. */
  listUnknown({ allTenants, olderThan }: ListUnknownOptions = {}): AsyncIterable<DeduplicationRecord> {
    // Not in the generator, which would take the tenant of whoever first reads from it.
    return this.#list({
      namespace: this.#policy.namespace,
      only: allTenants ? undefined : { tenant: currentTenant(this.#environment.settings.tenant) },
      olderThan: readDuration("olderThan", olderThan, { allowZero: true }) ?? 0,
    });
  }

  /** The effect did happen: duplicates get `value` from now on. */
  resolve(record: DeduplicationRecord, value?: unknown): Promise<boolean> {
    return this.#reconcile(record, "completed", (maxBytes) => this.#policy.codec.encode(value, maxBytes));
  }

  /** The call failed for good: duplicates get `error` from now on. */
  reject(record: DeduplicationRecord, error: unknown): Promise<boolean> {
    return this.#reconcile(record, "failed", (maxBytes) => encodeError(error, this.#policy.finalErrors, maxBytes));
  }

  /** Nothing happened, and the old owner is gone: the next call runs the body. */
  release(record: DeduplicationRecord): Promise<boolean> {
    return this.#reconcile(record, "released");
  }

  async *#list(filter: UnknownFilter): AsyncIterable<DeduplicationRecord> {
    let page: InspectedRecord[] = [];
    do {
      const afterId = page.at(-1)?.id;
      page = await inspecting(this.#environment, (inspection) => inspection.listUnknown(filter, afterId, PAGE_SIZE));
      for (const stored of page) yield this.#present(stored, stored);
    } while (page.length === PAGE_SIZE);
  }

  #reconcile(
    record: DeduplicationRecord,
    state: Settlement["state"],
    encode?: (maxBytes: number) => Uint8Array | string,
  ): Promise<boolean> {
    return inspecting(this.#environment, async (inspection) => {
      if (!isRecord(record)) throw new InvalidArgumentError("Pass a record that `status` or `listUnknown` gave.");
      const { id } = this.#identify(record);
      const { payloads } = this.#environment.records;
      let payload: Content | null;
      try {
        payload = encode ? payloads.pack(id, encode(payloads.maxBytes)) : null;
      } catch (cause) {
        throw new InvalidArgumentError(`That outcome cannot be recorded: ${messageOf(cause)}.`, { cause });
      }
      if (!record.attempt) return false;
      return await inspection.reconcile(id, record.attempt, { state, payload }, this.#policy.retention);
    });
  }

  #identify({ tenant, scope, key }: Pick<Identity, "tenant" | "scope" | "key">): Identity {
    return identify("deduplicated", this.#policy.namespace, tenant, scope, key);
  }

  #present(identity: Pick<Identity, "id" | "tenant" | "scope" | "key">, stored?: InspectedRecord): DeduplicationRecord {
    const { id, tenant, scope, key } = identity;
    const error = stored && this.#errorOf(stored);
    return {
      state: stored?.state ?? "absent",
      tenant,
      scope,
      key,
      operationId: id,
      startedAt: stored?.startedAt,
      error,
      attempt: stored?.owner,
    };
  }

  #errorOf({ id, state, payload }: InspectedRecord): Error | undefined {
    if (!payload || (state !== "failed" && state !== "unknown")) return undefined;
    try {
      return decodeError(this.#environment.records.payloads.unpack(id, payload), this.#policy.finalErrors) as Error;
    } catch (cause) {
      return new Error(`The recorded error cannot be read: ${messageOf(cause)}`, { cause });
    }
  }
}

function isRecord(record: DeduplicationRecord | undefined): boolean {
  return typeof record?.scope === "string" && (record.state === "absent" || UUID.test(String(record.attempt)));
}
