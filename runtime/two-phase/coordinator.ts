import { currentTenant } from "../context/tenant.js";
import type { TenantSource } from "../context/types.js";
import { TransactionBoundaryError } from "../errors.js";
import type { Environment } from "../operations/environment.js";
import { BackgroundJob } from "../support/background-job.js";
import { messageOf, warn } from "../support/warn.js";
import { type Boundary, joinBoundary, plainBoundary } from "../transactions/boundary.js";
import { currentFrames } from "../transactions/current-frames.js";
import { Admission } from "./admission.js";
import type { Branch } from "./driver.js";
import type { Protocol } from "./protocol.js";
import { Recovery } from "./recovery.js";
import { type ContextWith, resourceContext } from "./resource-context.js";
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

  constructor(protocol: Protocol, tenant: TenantSource | undefined) {
    this.#protocol = protocol;
    this.#recovery = new Recovery(protocol);
    this.#tenant = tenant;
    this.#admission = new Admission([...protocol.participants.values()].map(({ database }) => database));
  }

  /** The boundary that the policy draws here. It throws where the policy cannot be honoured. */
  boundary(): Boundary {
    const { policy } = this.#protocol;
    const tenant = currentTenant(this.#tenant);
    const [frame] = currentFrames();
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

  /** `connect` gives what the application queries a participant through. */
  currentContext<Handle>(connect: (branch: Branch) => Handle): ContextWith<Handle> {
    const open = this.#open();
    if (!open) {
      throw new TransactionBoundaryError(`No @ResourceTransaction of policy "${this.#protocol.policy.name}" is open.`);
    }
    open.root.assertOpen();
    return resourceContext(open, connect);
  }

  operations(environment: Environment): ResourceTransactions {
    return new ResourceTransactions(environment, this.#protocol, this.#recovery);
  }

  /** Finishes what earlier processes have left, and then goes on doing so in the background. */
  async startRecovery(): Promise<BackgroundJob> {
    const { name, timeout } = this.#protocol.policy;
    // One transaction that cannot be finished must not keep the application from starting.
    await this.#recovery.run({ isStartUp: true }).catch((error) => {
      const message = `Recovery for policy "${name}" failed, and will be retried: ${messageOf(error)}`;
      warn("ONCEWARD_BACKGROUND_FAILED", message, error);
    });
    const interval = Math.max(MIN_RECOVERY_INTERVAL_MS, Math.min(RECOVERY_INTERVAL_MS, timeout / 2));
    return new BackgroundJob(`Recovery for policy "${name}"`, interval, async () =>
      (await this.#recovery.run({ isStartUp: false })) ? MIN_RECOVERY_INTERVAL_MS : interval,
    );
  }

  #open(): ResourceTransaction | undefined {
    const transaction = currentFrames()[0]?.transaction;
    return transaction instanceof ResourceTransaction && transaction.protocol === this.#protocol
      ? transaction
      : undefined;
  }
}
