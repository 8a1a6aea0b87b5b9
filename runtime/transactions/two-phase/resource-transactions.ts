import { admit, type Environment } from "../../configuration/active.js";
import type { AuthorizationRequest } from "../../configuration/options.js";
import { currentTenant } from "../../context/tenant.js";
import { NotAuthorizedError } from "../../errors.js";
import { type Label, tenantTag } from "./label.js";
import type { Recovery, Survey } from "./recovery.js";
import type { Protocol } from "./resource-transaction.js";

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export interface TransactionStatus {
  /** `in-doubt`: prepared, with no decision yet. `not-found`: not prepared yet, forgotten, or another tenant's. */
  readonly state: "committed" | "aborted" | "in-doubt" | "not-found";
}

/** A transaction that some participant has not finished. */
export interface InDoubtTransaction extends TransactionStatus {
  readonly transactionId: string;
  /** A tenant's id of over 75 bytes is given as a digest, which `withTenant` accepts here in its place. */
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
  status(transactionId: string): Promise<TransactionStatus> {
    return this.#authorized({ action: "status", transactionId }, (isVisible) => this.#status(transactionId, isVisible));
  }

  /** The transactions that are undecided, or decided and still to be finished somewhere. */
  listInDoubt({ allTenants }: { readonly allTenants?: boolean } = {}): Promise<InDoubtTransaction[]> {
    const request = { action: "listInDoubt", transactionId: undefined, ...(allTenants && { allTenants }) } as const;
    return this.#authorized(request, async (isVisible) => {
      const { log, policyTag } = this.#protocol;
      const { branches, unreached } = await this.#recovery.survey();
      const waiting = branches.map((branch) => ({ label: branch as Omit<Label, "timeout">, at: branch.participant }));
      for (const at of unreached.keys()) {
        for (const label of await log.unconfirmed(policyTag, [at])) waiting.push({ label, at });
      }

      const visible = waiting.filter(({ label }) => isVisible(label));
      const decisions = await log.read(visible.map(({ label }) => label.transactionId));
      const verdicts = new Map(decisions.map(({ transactionId, isCommitted }) => [transactionId, isCommitted]));
      const listed = new Map<string, InDoubtTransaction>();
      for (const { label, at } of visible) {
        const { transactionId, tenant } = label;
        const participants = [...(listed.get(transactionId)?.participants ?? []), at];
        listed.set(transactionId, { transactionId, tenant, state: stateOf(verdicts.get(transactionId)), participants });
      }
      return [...listed.values()];
    });
  }

  /** Does now what background recovery would: follows the decision, or aborts if there is none after `timeout`. */
  recover(transactionId: string): Promise<TransactionStatus> {
    return this.#authorized({ action: "recover", transactionId }, async (isVisible) => {
      const survey = await this.#recovery.survey();
      const before = await this.#status(transactionId, isVisible, survey);
      if (before.state === "not-found") return before;
      await this.#recovery.finish(survey.branches, { only: transactionId });
      return await this.#status(transactionId, isVisible, survey);
    });
  }

  async #status(transactionId: string, isVisible: Visibility, survey?: Survey): Promise<TransactionStatus> {
    if (!UUID.test(transactionId)) return { state: "not-found" };
    const [decision] = await this.#protocol.log.read([transactionId]);
    if (decision) return { state: isVisible(decision) ? stateOf(decision.isCommitted) : "not-found" };
    // The log is read again after the survey, since the transaction may finish between the two.
    if (!survey) return await this.#status(transactionId, isVisible, await this.#recovery.survey());

    const branch = survey.branches.find((each) => each.transactionId === transactionId);
    if (branch) return { state: isVisible(branch) ? "in-doubt" : "not-found" };
    for (const error of survey.unreached.values()) throw error;
    return { state: "not-found" };
  }

  #authorized<Result>(
    request: Omit<AuthorizationRequest, "tenant">,
    action: (isVisible: Visibility) => Promise<Result>,
  ): Promise<Result> {
    return admit(this.#environment, async ({ settings }) => {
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
