import { activeEnvironment } from "../../runtime/lifecycle/admission.js";
import type { Runtime } from "../../runtime/lifecycle/runtime.js";
import { messageOf } from "../../runtime/support/warn.js";
import type { InDoubtTransaction } from "../../runtime/two-phase/resource-transactions.js";
import type { OncewardOptions } from "../../types.js";
import { ExitCode } from "../exit-code.js";
import { type Columns, printRows } from "./output.js";
import { asTenant, type TargetFlags, withRuntime } from "./target.js";

interface RecoverFlags extends TargetFlags {
  readonly dryRun?: boolean;
  readonly policy?: string;
  readonly tenant?: string;
}

interface Row extends InDoubtTransaction {
  readonly policy: string;
  readonly isFinished: boolean;
  /** Why it could not be finished. */
  readonly error: string | undefined;
}

const COLUMNS: Columns<Row> = {
  TRANSACTION: ({ transactionId }) => transactionId,
  POLICY: ({ policy }) => policy,
  TENANT: ({ tenant }) => tenant,
  PARTICIPANTS: ({ participants }) => participants.join(", ") || undefined,
  STATE: ({ state }) => state,
  FINISHED: ({ isFinished, error }) => (isFinished ? "yes" : `no${error ? `: ${error}` : ""}`),
};

export function recover(flags: RecoverFlags): Promise<void> {
  return withRuntime(
    flags,
    async (runtime) => {
      const rows: Row[] = [];
      for (const policy of activeEnvironment().coordinators.keys()) rows.push(...(await under(runtime, policy, flags)));
      printRows(flags, rows, COLUMNS, "No transactions in doubt.");
      if (rows.some(({ isFinished }) => !isFinished)) process.exitCode = ExitCode.FoundFaults;
    },
    (options) => ({ resourceTransactions: chosenPolicies(options, flags) }),
  );
}

function chosenPolicies(
  { resourceTransactions = {} }: Partial<OncewardOptions>,
  { policy }: RecoverFlags,
): OncewardOptions["resourceTransactions"] {
  const chosen = Object.entries(resourceTransactions).filter(([name]) => name === (policy ?? name));
  if (chosen.length > 0) return Object.fromEntries(chosen);
  const wanted = policy === undefined ? "a policy" : `the policy ${JSON.stringify(policy)}`;
  throw new Error(`Only the application knows the participants: --config must give ${wanted} in resourceTransactions.`);
}

async function under(runtime: Runtime, policy: string, { tenant, dryRun }: RecoverFlags): Promise<Row[]> {
  const transactions = runtime.resourceTransactions(policy);
  const list = (): Promise<InDoubtTransaction[]> =>
    asTenant(tenant, () => transactions.listInDoubt({ allTenants: tenant === undefined }));
  const rows: Row[] = (await list()).map((found) => ({ policy, ...found, isFinished: false, error: undefined }));
  if (dryRun) return rows;

  for (const [index, row] of rows.entries()) {
    try {
      const { state } = await asTenant(tenant ?? row.tenant, () => transactions.recover(row.transactionId));
      // A long tenant id is listed as its hash, under which the transaction is not found.
      rows[index] = state === "not-found" ? { ...row, error: "name its tenant with --tenant" } : { ...row, state };
    } catch (error) {
      rows[index] = { ...row, error: messageOf(error) };
    }
  }
  const left = new Set((await list()).map(({ transactionId }) => transactionId));
  return rows.map((row) => (left.has(row.transactionId) ? row : { ...row, isFinished: true, error: undefined }));
}
