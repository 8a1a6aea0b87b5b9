import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { httpFeature } from "../../adapters/http/index.js";
import { withTenant } from "../../runtime/context/tenant.js";
import { open } from "../../runtime/lifecycle/configure.js";
import type { Runtime } from "../../runtime/lifecycle/runtime.js";
import type { Store } from "../../runtime/operations/store.js";
import { messageOf } from "../../runtime/support/warn.js";
import type { OncewardOptions } from "../../types.js";

const EXIT_GRACE_MS = 200;

/** The flags that every operator command takes. */
export interface TargetFlags {
  readonly databaseUrl?: string;
  readonly config?: string;
  readonly schema?: string;
  readonly json?: boolean;
}

/** What a command changes in the application's options. */
type Adjust = (options: Partial<OncewardOptions>) => Partial<OncewardOptions>;

/** A participant that is down must not keep an operator from the store. */
const storeOnly: Adjust = () => ({ resourceTransactions: undefined });

/** Runs `action` on a runtime that does not migrate, purge or recover unless it is asked to. */
export async function withRuntime(
  flags: TargetFlags,
  action: (runtime: Runtime) => Promise<void>,
  adjust: Adjust = storeOnly,
): Promise<void> {
  await withOptions(flags, async (options) => {
    // There is no request here for `tenant` to read.
    const overrides = { migrate: false, tenant: undefined, transactions: undefined, ...adjust(options) };
    const runtime = await open({ ...options, ...overrides, store: await storeOf(flags, options) }, [httpFeature], {
      isPassive: true,
    });
    await action(runtime).finally(() => runtime.close());
  });
}

export async function withOptions(
  { config, schema }: TargetFlags,
  action: (options: Partial<OncewardOptions>) => Promise<void>,
): Promise<void> {
  try {
    const options = config === undefined ? {} : await loadOptions(config);
    await action({ ...options, schema: schema ?? options.schema });
  } finally {
    // The application's module may have opened connections or timers of its own.
    process.stdout.write("", () => setTimeout(process.exit, EXIT_GRACE_MS).unref());
  }
}

async function loadOptions(path: string): Promise<Partial<OncewardOptions>> {
  const module = await import(pathToFileURL(resolve(path)).href).catch((cause) => {
    const hint = cause?.code === "ERR_UNKNOWN_FILE_EXTENSION" ? ". Name the compiled JavaScript." : "";
    throw new Error(`${path} could not be loaded: ${messageOf(cause)}${hint}`, { cause });
  });
  // The default export of a CommonJS module is all of its exports.
  const exported = module.options ?? module.default?.options ?? module.default?.default ?? module.default;
  const options = await (typeof exported === "function" ? exported() : exported);
  if (typeof options === "object" && options !== null) return options;
  throw new Error(
    `${path} must export what configure() takes, or a function that gives it, as \`options\` or default.`,
  );
}

async function storeOf({ databaseUrl }: TargetFlags, { store }: Partial<OncewardOptions>): Promise<Store> {
  if (store && databaseUrl === undefined) return store;
  const url = (databaseUrl ?? process.env.DATABASE_URL)?.trim();
  if (!url) throw new Error("Name the database with --database-url, DATABASE_URL or --config.");
  // pg would take part of a misplaced password for the host or the database, and then quote it in an error.
  if (!/^postgres(ql)?:\/\/[^/?#]*(\/[^@?#]*)?(\?[\w-]+=[^#]*)?$/i.test(url)) {
    throw new Error(
      "The database URL must have the form postgres://user:password@host:port/database, with any / ? or # in the " +
        "password percent-encoded.",
    );
  }
  const { postgres } = await import("../../adapters/postgres/index.js").catch((cause) => {
    throw new Error('The pg package could not be loaded. Run "npm install pg".', { cause });
  });
  return postgres({ connectionString: url });
}

export function asTenant<Result>(tenant: string | undefined, action: () => Result): Result {
  return tenant === undefined ? action() : withTenant(tenant, action);
}
