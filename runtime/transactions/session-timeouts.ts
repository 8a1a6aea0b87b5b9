import { TransactionBoundaryError } from "../errors.js";

const SETS_A_PARAMETER = /\bset\s+local\b|set_config/i;
const SESSION_TIMEOUT = /\b(?:idle_in_transaction_session|transaction)_timeout\b/i;

/** PGlite cannot end its one session: when one of these time-outs fires there, Node freezes. */
export function refuseSessionTimeouts(sql: string, values: readonly unknown[]): void {
  if (!SETS_A_PARAMETER.test(sql)) return;
  const setting = SESSION_TIMEOUT.exec([sql, ...values.filter((value) => typeof value === "string")].join(" "));
  if (!setting) return;
  throw new TransactionBoundaryError(
    `${setting[0]} cannot be set on an embedded database, which would freeze when it fired. Use the policy's timeout.`,
  );
}
