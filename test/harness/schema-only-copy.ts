import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { freshDatabase } from "./database.js";
import { environmentFor, findProgram, postgresPrograms } from "./programs.js";

/** Restores what `pg_dump --schema-only` gives into a new database, and gives its URL. */
export async function schemaOnlyCopy(url: string, ...dumpFlags: string[]): Promise<string> {
  const program = { executable: "pg_dump", conda: "postgresql", debian: "postgresql-client" };
  const folder = findProgram(program, [postgresPrograms()]);
  const env = environmentFor(folder);
  const copy = await freshDatabase();
  const input = execFileSync(join(folder, "pg_dump"), ["--schema-only", ...dumpFlags, url], { env });
  execFileSync(join(folder, "psql"), ["--no-psqlrc", "--single-transaction", "-v", "ON_ERROR_STOP=1", "-f-", copy], {
    env,
    input,
  });
  return copy;
}
