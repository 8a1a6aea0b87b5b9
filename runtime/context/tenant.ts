import { InvalidTenantError } from "../errors.js";
import { toName } from "../support/names.js";
import { messageOf } from "../support/warn.js";
import { currentContext, runIn } from "./context.js";
import type { TenantId, TenantSource } from "./types.js";

/**
 * Runs `action`, and all that it starts, as this tenant, whatever the `tenant` option gives.
 *
 * @example
 * await withTenant(message.tenantId, () => orders.settle(message.command));
 */
export function withTenant<Result>(id: TenantId, action: () => Result): Result {
  return runIn({ ...currentContext(), tenant: toTenant(id, "The id given to withTenant") }, action);
}

/** The tenant of a call made now: undefined only where the application has no tenants. */
export function currentTenant(source: TenantSource | undefined): string | undefined {
  const overriding = currentContext().tenant;
  if (overriding !== undefined || !source) return overriding;
  let id: unknown;
  try {
    id = source();
  } catch (cause) {
    throw new InvalidTenantError(`The \`tenant\` option threw: ${messageOf(cause)}`, { cause });
  }
  return toTenant(id, "What the `tenant` option gave");
}

function toTenant(id: unknown, subject: string): string {
  return toName(id, (fault) => new InvalidTenantError(`${subject} ${fault}, so the call is refused.`));
}
