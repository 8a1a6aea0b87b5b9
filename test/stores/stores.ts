import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { configure, type OncewardOptions, type Runtime, type Store } from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { freshDatabase } from "../harness/database.js";

/** Makes an empty store of each kind. */
export const STORES: Record<string, () => Promise<Store>> = {
  memory: async () => memory(),
  postgres: async () => postgres({ connectionString: await freshDatabase() }),
  embedded: async () => (await import("onceward/embedded")).embedded({ dataDir: temporaryFolder() }),
};

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "onceward-data-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function withRuntime<Result>(options: OncewardOptions, action: (runtime: Runtime) => Promise<Result>) {
  const runtime = await configure(options);
  try {
    return await action(runtime);
  } finally {
    await runtime.close();
  }
}
