import type { TenantId } from "../../runtime/context/types.js";

/** Names are in lower case. An array is a header that is sent once for each value. */
export type HeaderValues = Record<string, string | string[]>;

/** A response as duplicates get it. */
export interface StoredResponse {
  /** The HTTP status code. */
  readonly status: number;
  /** The handler's headers. `Set-Cookie` is never replayed. */
  readonly headers: HeaderValues;
  /** Not compressed. */
  readonly body: Buffer;
}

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
