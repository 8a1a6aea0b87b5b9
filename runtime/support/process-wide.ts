import { ConfigurationError } from "../errors.js";
import { lazy } from "./lazy.js";
import { VERSION } from "./version.js";

/** Every version reads this name and `version`, so neither may change. */
const STATE = Symbol.for("onceward");

type Holder = { [STATE]?: { readonly version: string; readonly values: Record<string, unknown> } };

/** A value that all copies of this package in the process share, as two bundles have. It is made on first use. */
export function processWide<Value>(name: string, create: () => Value): () => Value {
  return lazy(() => {
    const holder = globalThis as Holder;
    holder[STATE] ??= { version: VERSION, values: {} };
    const { version, values } = holder[STATE];
    if (version !== VERSION) {
      throw new ConfigurationError([
        `This process already uses onceward ${version}, and this copy is ${VERSION}. Two versions cannot share ` +
          'tenants or transactions. Install only one: "npm ls onceward" shows where each comes from.',
      ]);
    }
    values[name] ??= create();
    return values[name] as Value;
  });
}
