import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The first file with one of `names`, in `folder` or above. */
export function nearestFile(folder: string, ...names: string[]): string | undefined {
  const found = names.map((name) => join(folder, name)).find((path) => existsSync(path));
  return found ?? (dirname(folder) === folder ? undefined : nearestFile(dirname(folder), ...names));
}
