import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { ROOT } from "./paths.js";
import { Project, tsconfig } from "./project.js";

const SOURCE_FOLDERS = ["test", "bench"];
const NOT_SOURCE = ["node_modules", ".build", "package.json"];

/**
 * Compiles `entries` of this checkout, and what they import, in an app where "onceward" is the package in the folder
 * `build`: its transformer as well as its runtime. Gives that app's out/, which is laid out as the checkout is.
 */
export async function compileWith(build: string, entries: string[]): Promise<string> {
  // The checkout's own build checks these files' types.
  const options = { target: "es2023", noCheck: true, experimentalDecorators: true, emitDecoratorMetadata: true };
  const include = entries.map((entry) => `src/${entry}`);
  const app = new Project({ "tsconfig.json": tsconfig(options, { include }) }, { onceward: build });
  const filter = (path: string) => !NOT_SOURCE.includes(basename(path));
  for (const folder of SOURCE_FOLDERS)
    cpSync(join(ROOT, folder), app.path(`src/${folder}`), { recursive: true, filter });
  const { status, output } = await app.tspc();
  if (status !== 0) throw new Error(`${entries.join(", ")} did not compile with the build in ${build}:\n${output}`);
  return app.path("out");
}
