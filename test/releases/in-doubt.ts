import { deepStrictEqual as equal } from "node:assert/strict";
import { freshDatabase } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { holders } from "../two-phase/databases.js";
import { AFTER_DECISION, BEFORE_DECISION, killAt } from "../two-phase/steps.js";
import { BOTH, NEITHER, type Urls } from "../two-phase/transfers.js";
import { type App, type Call, Instance } from "./instance.js";
import { ranOnce, type Stored, TENANT } from "./records.js";

export interface InDoubt {
  readonly urls: Urls;
  readonly call: Call;
  readonly transactionId: string;
  readonly isDecided: boolean;
}

/**
 * Kills an owner whose participants are prepared, and whose `@Idempotent` record awaits the decision. It has a
 * coordinator of its own, so that no process recovers the transaction but the one that `recover` starts.
 */
export async function leaveInDoubt(app: App, shared: Urls, isDecided: boolean): Promise<InDoubt> {
  const urls = { ...shared, coordinator: await freshDatabase() };
  const staging = { kind: "idempotent", tenant: TENANT, isBrief: !isDecided, script: app.twoPhaseOwner } as const;
  const { id, key } = await killAt(urls, isDecided ? AFTER_DECISION : BEFORE_DECISION, staging);
  return { urls, call: { kind: "twoPhase", key, tenant: TENANT }, transactionId: id, isDecided };
}

/** Checks that `app` follows the decision, or aborts where there is none, and gives the record that then stands. */
export async function recover(app: App, { urls, call, transactionId, isDecided }: InDoubt): Promise<Stored> {
  equal(await holders(urls, transactionId), ["source", "destination"]);
  await using instance = await Instance.start(app, urls, { isEager: true });
  await eventually(async () => (await holders(urls, transactionId)).length === 0);
  const status = await instance.ask("transactionStatus", { transactionId, tenant: call.tenant });
  equal(status, { state: isDecided ? "committed" : "aborted" });
  equal(await instance.ask("readResources", call), isDecided ? BOTH : NEITHER);

  const retry = await instance.call(call);
  if (!isDecided) return ranOnce(call, retry);
  equal(retry, { runs: 0, value: transactionId });
  return { call, first: retry };
}
