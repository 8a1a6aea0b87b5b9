import { MIB } from "../../runtime/plan/limits.js";
import type { OptionReader } from "../../runtime/support/option-reader.js";
import type { HttpOptions, HttpSettings } from "./types.js";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const OPTION_NAMES: readonly (keyof HttpOptions)[] = [
  "caller",
  "tenant",
  "header",
  "required",
  "maxBodyBytes",
  "sanitize",
];

export function readHttpSettings(options: OptionReader): HttpSettings {
  const reader = options.section("http", OPTION_NAMES);
  const isCaller = (value: unknown): boolean => value === "shared" || typeof value === "function";
  const isHeaderName = (value: unknown): boolean => typeof value === "string" && HEADER_NAME.test(value);
  const header = reader.value<string>("header", "the name of an HTTP header", isHeaderName) ?? "Idempotency-Key";
  return {
    caller: reader.required("caller", (name) => reader.value(name, 'a function, or "shared"', isCaller)),
    tenant: reader.callback("tenant"),
    header,
    lowerCaseHeader: header.toLowerCase(),
    required: reader.boolean("required") ?? true,
    maxBodyBytes: reader.integer("maxBodyBytes", 1, 256 * MIB) ?? 4 * MIB,
    sanitize: reader.callback("sanitize"),
  };
}
