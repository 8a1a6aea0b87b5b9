const MAX_CAUSE_DEPTH = 10;

/** What `lock_timeout` gives. */
export const LOCK_NOT_AVAILABLE = "55P03";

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

/** Whether the server refused a statement for the values in it. */
export function isDataFault(error: unknown): boolean {
  return /^(22|23|54)/.test(sqlState(error) ?? "");
}

/** Whether a serialization failure or a deadlock is among the causes, as query builders wrap the driver's errors. */
export function isConflict(error: unknown): boolean {
  let link = error as { code?: unknown; cause?: unknown } | undefined;
  for (let depth = 0; link && depth < MAX_CAUSE_DEPTH; depth++, link = link.cause as typeof link) {
    if (link.code === "40001" || link.code === "40P01") return true;
  }
  return false;
}
