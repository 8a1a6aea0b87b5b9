import { currentTenant } from "../context/tenant.js";
import { NotAuthorizedError } from "../errors.js";
import type { Environment } from "../operations/environment.js";
import type { AuthorizationRequest } from "../operations/settings.js";
import { UUID } from "../support/digest.js";
import { type Label, tenantTag } from "./label.js";
import type { Protocol } from "./protocol.js";
import { type Recovery, type Scan, verdictsOf } from "./recovery.js";
import type { Waiting } from "./site.js";

/** What is known of one resource transaction. */
export interface TransactionStatus {
  /** `in-doubt`: prepared, with no decision yet. `not-found`: not prepared yet, forgotten, or another tenant's. */
  readonly state: "committed" | "aborted" | "in-doubt" | "not-found";
}

/** A transaction that some participant, or a record that follows it, has not finished. */
export interface InDoubtTransaction extends TransactionStatus {
  /** The id that `status` and `recover` take. */
  readonly transactionId: string;
  /** An id of over 70 bytes is given as `sha256:` and its hash in hex. */
  readonly tenant: string | undefined;
  /** The participants that hold it prepared, or that could not be asked. */
  readonly participants: readonly string[];
}

/** Looks at and finishes a policy's transactions. Each call is bound to the current tenant, and asks `authorize`. */
export class ResourceTransactions {
  readonly #environment: Environment;
  readonly #protocol: Protocol;
  readonly #recovery: Recovery;

  /** @internal */
  constructor(environment: Environment, protocol: Protocol, recovery: Recovery) {
    this.#environment = environment;
    this.#protocol = protocol;
    this.#recovery = recovery;
  }

  /** The decision, which is kept until a week after all participants have confirmed it. */
  status(id: string): Promise<TransactionStatus> {
    const transactionId = canonicalId(id);
    return this.#authorized({ action: "status", transactionId }, (isVisible) => this.#status(transactionId, isVisible));
  }

  /** The current tenant's transactions that are undecided or unfinished somewhere. `allTenants` gives everyone's. */
  listInDoubt({ allTenants }: { readonly allTenants?: boolean } = {}): Promise<InDoubtTransaction[]> {
    const scope = allTenants === true && { allTenants };
    return this.#authorized({ action: "listInDoubt", transactionId: undefined, ...scope }, async (isVisible) => {
      const { log, policyTag } = this.#protocol;
      const scan = await this.#recovery.scan();
      const waiting: Omit<Waiting, "timeout" | "age" | "finish">[] = [...scan.waiting];
      for (const site of scan.unreached.keys()) {
        for (const decision of site.tag ? await log.unconfirmed(policyTag, site.tag) : [])
          waiting.push({ ...decision, site });
      }

      const visible = waiting.filter(isVisible);
      const verdicts = await verdictsOf(log, visible);
      const listed = new Map<string, InDoubtTransaction>();
      for (const { transactionId, tenant, site } of visible) {
        const participants = (listed.get(transactionId)?.participants ?? []).concat(site.participant ?? []);
        listed.set(transactionId, { transactionId, tenant, state: stateOf(verdicts.get(transactionId)), participants });
      }
      return [...listed.values()];
    });
  }

  /** Does now what background recovery would: follows the decision, or aborts if there is none after `timeout`. */
  recover(id: string): Promise<TransactionStatus> {
    const transactionId = canonicalId(id);
    return this.#authorized({ action: "recover", transactionId }, async (isVisible) => {
      const scan = await this.#recovery.scan();
      await this.#recovery.finish(
        scan.waiting.filter((each) => each.transactionId === transactionId && isVisible(each)),
      );
      return await this.#status(transactionId, isVisible, scan);
    });
  }

  /** Another tenant's transaction takes the same path as one that never was, so that not even an error tells of it. */
  async #status(transactionId: string, isVisible: Visibility, scan?: Scan): Promise<TransactionStatus> {
    if (!UUID.test(transactionId)) return { state: "not-found" };
    const [decision] = await this.#protocol.log.read([transactionId]);
    if (decision && isVisible(decision)) return { state: stateOf(decision.isCommitted) };
    // The log is read again after the scan, since the transaction may finish between the two.
    if (!scan) return await this.#status(transactionId, isVisible, await this.#recovery.scan());

    if (scan.waiting.some((each) => each.transactionId === transactionId && isVisible(each)))
      return { state: "in-doubt" };
    for (const error of scan.unreached.values()) throw error;
    return { state: "not-found" };
  }

  #authorized<Result>(
    request: Omit<AuthorizationRequest, "tenant">,
    action: (isVisible: Visibility) => Promise<Result>,
  ): Promise<Result> {
    return this.#environment.admit(async ({ settings }) => {
      const { policy, policyTag } = this.#protocol;
      const tenant = request.allTenants ? optionalTenant(settings.tenant) : currentTenant(settings.tenant);
      if (policy.authorize && (await policy.authorize({ ...request, tenant })) !== true) {
        throw new NotAuthorizedError(`\`authorize\` of policy "${policy.name}" refused ${request.action}.`);
      }
      const tag = tenantTag(tenant);
      return await action(
        (label) => label.policy === policyTag && (request.allTenants === true || label.tenant === tag),
      );
    });
  }
}

type Visibility = (label: Pick<Label, "policy" | "tenant">) => boolean;

/** An id is often pasted from a log or a ticket. */
function canonicalId(id: unknown): string {
  return String(id).trim().toLowerCase();
}

function stateOf(isCommitted: boolean | undefined): TransactionStatus["state"] {
  if (isCommitted === undefined) return "in-doubt";
  return isCommitted ? "committed" : "aborted";
}

/** An operator who lists every tenant's transactions need not be a tenant. */
function optionalTenant(source: Environment["settings"]["tenant"]): string | undefined {
  try {
    return currentTenant(source);
  } catch {
    return undefined;
  }
}
