import type { Statement } from "./database.js";

export const BEGIN_READ_COMMITTED: Statement = { text: "begin isolation level read committed", isFrequent: true };
export const COMMIT: Statement = { text: "commit", isFrequent: true };
export const ROLLBACK: Statement = { text: "rollback", isFrequent: true };
