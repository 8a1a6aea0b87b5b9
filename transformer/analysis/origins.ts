import { posix } from "node:path";
import type ts from "typescript";
import type { Typing } from "../compiler.js";

interface Package {
  readonly name: string;
  readonly folder: string;
}

/** Names files as `<package name>/<file within it>`, which is the same on every machine. */
export class Origins {
  readonly #typing: Typing;
  readonly #packages = new Map<string, Package>();

  constructor(typing: Typing) {
    this.#typing = typing;
  }

  of(file: ts.SourceFile): string {
    const path = this.#typing.ts.sys.resolvePath(file.fileName).replaceAll("\\", "/");
    const { name, folder } = this.#packageAround(posix.dirname(path));
    return `${name}/${posix.relative(folder, path)}`;
  }

  #packageAround(folder: string): Package {
    let found = this.#packages.get(folder);
    if (found) return found;
    const { ts, program } = this.#typing;
    const name: unknown = ts.readConfigFile(posix.join(folder, "package.json"), ts.sys.readFile).config?.name;
    const parent = posix.dirname(folder);
    if (typeof name === "string" && name !== "") found = { name, folder };
    else if (parent !== folder) found = this.#packageAround(parent);
    else {
      const config = program.getCompilerOptions().configFilePath;
      const project = typeof config === "string" ? posix.dirname(config) : program.getCurrentDirectory();
      found = { name: posix.basename(project), folder: project };
    }
    this.#packages.set(folder, found);
    return found;
  }
}
