import { memory } from "../../adapters/memory/index.js";
import { migrationSql, SCHEMA_VERSION } from "../../adapters/postgres/migrations/index.js";
import { ConfigurationError } from "../../runtime/errors.js";
import { activeEnvironment } from "../../runtime/lifecycle/admission.js";
import { readSettings } from "../../runtime/lifecycle/read-settings.js";
import { printResult } from "./output.js";
import { type TargetFlags, withOptions, withRuntime } from "./target.js";

interface MigrateFlags extends TargetFlags {
  readonly sql?: boolean;
  readonly from?: string;
}

export async function migrate(flags: MigrateFlags): Promise<void> {
  if (flags.sql) return await withOptions(flags, async ({ schema }) => printSql(schema, flags.from ?? "0"));
  await withRuntime(
    flags,
    async () => {
      const schema = activeEnvironment().settings.schema.name;
      const sentence = `The schema "${schema}" is at version ${SCHEMA_VERSION}.`;
      printResult(flags, { schema, version: SCHEMA_VERSION }, sentence);
    },
    () => ({ migrate: true }),
  );
}

function printSql(schema: string | undefined, from: string): void {
  // The name goes into SQL, so it passes the check that `configure` makes. This store is never opened.
  const { settings, faults } = readSettings({ store: memory(), schema }, []);
  if (!/^\d+$/.test(from) || Number(from) > SCHEMA_VERSION) {
    faults.push(`--from must be a version from 0 to ${SCHEMA_VERSION}.`);
  }
  if (faults.length > 0) throw new ConfigurationError(faults);
  const { name } = settings.schema;
  console.log(`-- Takes the schema "${name}" from version ${from} to ${SCHEMA_VERSION}. Run it in one transaction.\n`);
  console.log(migrationSql(name, Number(from)));
}
