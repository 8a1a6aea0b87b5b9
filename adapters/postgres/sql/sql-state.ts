import { someCause } from "../../../runtime/support/causes.js";

/** What `lock_timeout` gives. */
export const LOCK_NOT_AVAILABLE = "55P03";
/** What a write gets from a standby. */
export const READ_ONLY = "25006";

/** The SQLSTATE of an error that the server sent. */
export function sqlState(error: unknown): string | undefined {
  const { code, severity } = Object(error) as { code?: string; severity?: string };
  return severity === undefined ? undefined : code;
}

/** Whether the server refused a statement and went on, so that the statement surely had no effect. */
export function isRefusal(error: unknown): boolean {
  const state = sqlState(error);
  // Connection faults, a full disk, shutdowns, system and internal errors can strike after the work is done.
  return state !== undefined && !/^(08|40003|53100|57P|58|XX)/.test(state);
}

/** Whether the server closes the connection after this error: it is shutting down, or a time-out has ended the session. */
export function endsConnection(error: unknown): boolean {
  return /^(57P|25P0[34])/.test(sqlState(error) ?? "");
}

/** Whether the server refused a statement for the values in it. */
export function isDataFault(error: unknown): boolean {
  return /^(22|23|54)/.test(sqlState(error) ?? "");
}

/** Whether a serialization failure or a deadlock is among the causes, as query builders wrap the driver's errors. */
export function isConflict(error: unknown): boolean {
  return someCause(error, (link) => /^(40001|40P01)$/.test(codeOf(link)));
}

/** Conflicts; time-outs and cancels; connections that are lost or refused; and a server that is read-only or full. */
const TRANSIENT_STATE = /^(4000[0-3]|40P01|55P03|25P0[34]|57014|57P0[1-5]|08P01|0800[0-7]|25006|53[1-4]00)$/;
/** pg's own errors have no code. */
const TRANSIENT_MESSAGE =
  /^(Connection terminated|Query read timeout|timeout exceeded when trying to connect|timeout expired|Client .* is not queryable)/;

export function isTransient(error: unknown): boolean {
  return someCause(error, (link) => TRANSIENT_STATE.test(codeOf(link)) || TRANSIENT_MESSAGE.test(textOf(link.message)));
}

/** Prisma keeps the server's code in a field of its own. */
function codeOf({ code, originalCode }: Readonly<Record<string, unknown>>): string {
  return textOf(originalCode ?? code);
}

function textOf(field: unknown): string {
  return typeof field === "string" ? field : "";
}
