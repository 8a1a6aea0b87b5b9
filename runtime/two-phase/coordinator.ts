import { currentContext } from "../context/context.js";
import { currentTenant, type TenantSource } from "../context/tenant.js";
import { TransactionBoundaryError } from "../errors.js";
import type { Environment } from "../lifecycle/active.js";
import { BackgroundJob } from "../support/background-job.js";
import { type Boundary, joinBoundary, plainBoundary } from "../transactions/boundary.js";
import type { KyselyFactory } from "../transactions/kysely.js";
import type { ResourceContext } from "../transactions/managed-transaction.js";
import { Admission } from "./admission.js";
import type { Protocol } from "./protocol.js";
import type { Recovery } from "./recovery.js";
import { resourceContext } from "./resource-context.js";
import { ResourceTransaction } from "./resource-transaction.js";
import { ResourceTransactions } from "./resource-transactions.js";

const RECOVERY_INTERVAL_MS = 2000;
const MIN_RECOVERY_INTERVAL_MS = 100;

/** One running `resourceTransactions` policy. */
export class Coordinator {
  readonly #protocol: Protocol;
  readonly #recovery: Recovery;
  readonly #tenant: TenantSource | undefined;
  readonly #admission: Admission;

  constructor(protocol: Protocol, recovery: Recovery, tenant: TenantSource | undefined) {
    this.#protocol = protocol;
    this.#recovery = recovery;
    this.#tenant = tenant;
    this.#admission = new Admission(protocol.policy.participants.values());
  }

  /** The boundary that the policy draws here. It throws where the policy cannot be honoured. */
  boundary(): Boundary {
    const { policy } = this.#protocol;
    const tenant = currentTenant(this.#tenant);
    const { frame } = currentContext();
    if (!frame) {
      return plainBoundary("outermost", undefined, async (body) => {
        await this.#admission.enter(policy.timeout);
        return await new ResourceTransaction(this.#protocol, tenant, () => this.#admission.leave()).run(body);
      });
    }
    frame.assertOpen();
    const open = this.#open();
    if (open && open.tenant === tenant) return joinBoundary(frame);
    const fault = open ? "another tenant's transaction" : `the open transaction of policy "${frame.transaction.name}"`;
    throw new TransactionBoundaryError(`@ResourceTransaction of policy "${policy.name}" cannot join ${fault}.`);
  }

  currentContext(kysely: () => KyselyFactory): ResourceContext {
    const open = this.#open();
    if (!open) {
      throw new TransactionBoundaryError(`No @ResourceTransaction of policy "${this.#protocol.policy.name}" is open.`);
    }
    open.root.assertOpen();
    return resourceContext(open, kysely);
  }

  operations(environment: Environment): ResourceTransactions {
    return new ResourceTransactions(environment, this.#protocol, this.#recovery);
  }

  startRecovery(): BackgroundJob {
    const { name, timeout } = this.#protocol.policy;
    const interval = Math.max(MIN_RECOVERY_INTERVAL_MS, Math.min(RECOVERY_INTERVAL_MS, timeout / 2));
    return new BackgroundJob(`Recovery for policy "${name}"`, interval, async () =>
      (await this.#recovery.run({ isStartUp: false })) ? MIN_RECOVERY_INTERVAL_MS : interval,
    );
  }

  #open(): ResourceTransaction | undefined {
    const transaction = currentContext().frame?.transaction;
    return transaction instanceof ResourceTransaction && transaction.protocol === this.#protocol
      ? transaction
      : undefined;
  }
}
