/** Raised whenever a plan's meaning changes, so that a runtime never misreads code built for another. */
export const PLAN_FORMAT = 1;

export const COMPLETION_MODES = ["autonomous", "join-transaction"] as const;
export const BUILT_IN_CODECS = ["json", "structured"] as const;
export const DEFAULT_POLICY = "default";
