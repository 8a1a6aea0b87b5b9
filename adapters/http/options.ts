import type { TenantId } from "../../runtime/context/tenant.js";
import type { OptionReader } from "../../runtime/lifecycle/option-reader.js";
import { MIB } from "../../runtime/plan/limits.js";
import type { StoredResponse } from "./stored-response.js";

/** The framework's own request. Under Hono it is the context, which holds what authentication has set. */
// biome-ignore lint/suspicious/noExplicitAny: only the application knows its framework, and what it adds to a request
type FrameworkRequest = any;

type Sanitized = Omit<StoredResponse, "body"> & { readonly body: Uint8Array | string };

/** The rules of every idempotent HTTP route. */
export interface HttpOptions {
  /**
   * Names who sent the request, after authentication. Each caller has keys of its own, and a request for which this
   * gives nothing is refused. `"shared"` is one key space for everyone, on purpose.
   */
  readonly caller: "shared" | ((request: FrameworkRequest) => string | number | bigint | null | undefined);
  /** Gives the tenant of the record and of the handler. Default: the tenant of any other call. */
  readonly tenant?: (request: FrameworkRequest) => TenantId | null | undefined;
  /** Default: `"Idempotency-Key"`. */
  readonly header?: string;
  /** False runs a request that has no key, with no record. Default: true, which refuses it. */
  readonly required?: boolean;
  /** A larger request body is refused. Default: 4 MiB. */
  readonly maxBodyBytes?: number;
  /** Gives the response to store for duplicates. The first client gets the handler's own. */
  readonly sanitize?: (response: StoredResponse) => Sanitized | Promise<Sanitized>;
}

export interface HttpSettings extends HttpOptions {
  readonly header: string;
  readonly lowerCaseHeader: string;
  readonly required: boolean;
  readonly maxBodyBytes: number;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const OPTION_NAMES: readonly (keyof HttpOptions)[] = [
  "caller",
  "tenant",
  "header",
  "required",
  "maxBodyBytes",
  "sanitize",
];

export function readHttpSettings(options: OptionReader): HttpSettings | undefined {
  if (!options.has("http")) return undefined;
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
