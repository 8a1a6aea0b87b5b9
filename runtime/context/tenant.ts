import { InvalidTenantError } from "../errors.js";
import { MAX_KEY_LENGTH } from "../plan/limits.js";
import { toName } from "../records/identity.js";
import { messageOf } from "../support/warn.js";
import { currentContext, runIn } from "./context.js";

/** A tenant's id. A number stands for its decimal text. */
export type TenantId = string | number | bigint;

/** Gives the current call's tenant. It is read at each call, unless `withTenant` overrides it. */
export type TenantSource = () => TenantId | null | undefined;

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
  return toName(id, MAX_KEY_LENGTH, (fault) => new InvalidTenantError(`${subject} ${fault}, so the call is refused.`));
}
