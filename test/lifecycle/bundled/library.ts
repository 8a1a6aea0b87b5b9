/** What a bundle shows of its own copy of the package. It loads no annotated method. */
export * from "onceward";
export { idempotent } from "onceward/express";
export { memory } from "onceward/memory";
export { postgres } from "onceward/postgres";
