import type { OptionReader } from "../configuration/option-reader.js";

export interface HttpOptions {
  readonly caller: "shared" | ((request: never) => string | undefined);
}

export type HttpSettings = HttpOptions;

export function readHttpSettings(options: OptionReader): HttpSettings | undefined {
  if (!options.has("http")) return undefined;
  const reader = options.section("http", ["caller"]);
  const isCaller = (value: unknown): boolean => value === "shared" || typeof value === "function";
  return { caller: reader.required("caller", (name) => reader.value(name, 'a function, or "shared"', isCaller)) };
}
