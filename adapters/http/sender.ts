import { currentContext } from "../../runtime/context/context.js";
import { currentTenant } from "../../runtime/context/tenant.js";
import type { Settings } from "../../runtime/operations/settings.js";
import { toName } from "../../runtime/support/names.js";
import { messageOf, warn } from "../../runtime/support/warn.js";
import { Refusal } from "./problems.js";
import type { HttpSettings } from "./types.js";

/** A caller's name is never blank, so none shares this key space. */
const SHARED_SPACE = "";

const warnedAbout = new WeakSet<object>();

export function callerOf({ caller }: HttpSettings, request: object): string {
  return caller === "shared" ? SHARED_SPACE : ask("caller", caller, request);
}

export function tenantOf(http: HttpSettings, { tenant }: Settings, request: object): string | undefined {
  return http.tenant ? ask("tenant", http.tenant, request) : currentTenant(tenant);
}

/** What holds in the handler as `withTenant` would. The top-level `tenant` does not: it is read at each call. */
export function overridingTenant(http: HttpSettings, tenant: string | undefined): string | undefined {
  return http.tenant ? tenant : currentContext().tenant;
}

function ask(option: "caller" | "tenant", source: (request: object) => unknown, request: object): string {
  try {
    return toName(source(request), (fault) => new Error(`what it gave ${fault}`));
  } catch (error) {
    // Only once, since any anonymous client can cause it.
    if (!warnedAbout.has(source)) {
      const advice = "Check that authentication runs before the idempotency check.";
      warn("ONCEWARD_REQUEST_REFUSED", `\`http.${option}\` refused a request: ${messageOf(error)}. ${advice}`, error);
    }
    warnedAbout.add(source);
    throw new Refusal(`${option}-unknown`);
  }
}
