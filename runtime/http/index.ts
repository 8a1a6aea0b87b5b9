export type { HttpOptions } from "./options.js";
