export * from "./annotations/index.js";
export * from "./errors.js";
