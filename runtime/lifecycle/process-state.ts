import { processWide } from "../support/process-wide.js";
import type { ProcessState } from "./types.js";

export const processState = processWide<ProcessState>("lifecycle", () => ({
  loaded: [],
  defaultScopeOrigins: new Map(),
}));
