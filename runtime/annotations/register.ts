import type { DEFAULT_POLICY } from "../plan/constants.js";
import type { BuiltInCodecName } from "../plan/plan.js";

/**
 * Tells the compiler about the options that you pass to `configure`. Editors then complete codec and policy names, and
 * a wrong name, or a codec for another type, fails the build. It is optional.
 *
 * @example
 * export const options = { store: db, codecs: { receiptCodec }, transactions: { "orders-db": { database: db } } };
 *
 * declare module "onceward" {
 *   interface Register {
 *     options: typeof options;
 *   }
 * }
 */
// biome-ignore lint/suspicious/noEmptyInterface: apps merge their own member into it
export interface Register {}

export type RegisteredOptions = Register extends { options: infer Options } ? Options : unknown;

type NamesIn<Section extends string> = "options" extends keyof Register
  ? Section extends keyof RegisteredOptions
    ? Extract<keyof NonNullable<RegisteredOptions[Section]>, string>
    : never
  : string;

/** `"json"`, `"structured"` or a name under `codecs`. Any string without {@link Register}. */
export type CodecName = BuiltInCodecName | NamesIn<"codecs">;

/** `"default"` or a name under `deduplication`. Any string without {@link Register}. */
export type DeduplicationPolicyName = typeof DEFAULT_POLICY | NamesIn<"deduplication">;

/** `"default"` or a name under `transactions`. Any string without {@link Register}. */
export type TransactionPolicyName = typeof DEFAULT_POLICY | NamesIn<"transactions">;

/** A name under `resourceTransactions`. Any string without {@link Register}. */
export type ResourcePolicyName = NamesIn<"resourceTransactions">;
