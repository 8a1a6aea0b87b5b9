import { statSync } from "node:fs";
import type ts from "typescript";
import type { BuiltFile } from "../hosts/changes.js";
import type { LoadedCompiler } from "./load-compiler.js";

interface Source {
  readonly stamp: string;
  readonly text: string | undefined;
  /** By the settings that bear on parsing and binding. */
  readonly parsed: Map<string, ts.SourceFile>;
}

/** The files on disk, each read and parsed once for all programs, until `refresh` finds it changed. */
export class Sources {
  readonly #compiler: LoadedCompiler;
  readonly #sources = new Map<string, Source>();

  constructor(compiler: LoadedCompiler) {
    this.#compiler = compiler;
  }

  textOf(path: string): string | undefined {
    return this.#sourceAt(path).text;
  }

  /** A compiler host over these files. `replaced` gives one of them another text. */
  hostFor(options: ts.CompilerOptions, replaced?: { path: string; text: string }): ts.CompilerHost {
    const { ts, libFolder } = this.#compiler;
    const settings = ts.createDocumentRegistry().getKeyForCompilationSettings({ ...options, pathsBasePath: undefined });
    return {
      ...ts.createCompilerHost(options),
      jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors,
      getDefaultLibLocation: () => libFolder,
      getDefaultLibFileName: () => `${libFolder}/${ts.getDefaultLibFileName(options)}`,
      getSourceFile: (path, language) => {
        if (path === replaced?.path) return ts.createSourceFile(path, replaced.text, language);
        const { stamp, text, parsed } = this.#sourceAt(path);
        if (text === undefined) return undefined;
        const key = `${settings}|${(language as ts.CreateSourceFileOptions).impliedNodeFormat}`;
        const file = (parsed.get(key) ?? ts.createSourceFile(path, text, language)) as BuiltFile;
        file.version = stamp;
        parsed.set(key, file);
        return file;
      },
    };
  }

  /** Forgets those of `paths` that have changed on disk, and says if any had. */
  refresh(paths: Iterable<string> = this.#sources.keys()): boolean {
    const changed = [...paths].filter((path) => {
      const source = this.#sources.get(path);
      return source && source.stamp !== stampOf(path);
    });
    for (const path of changed) this.#sources.delete(path);
    return changed.length > 0;
  }

  #sourceAt(path: string): Source {
    let source = this.#sources.get(path);
    // The stamp comes first, so a write during the read shows as a change.
    source ??= { stamp: stampOf(path), text: this.#compiler.readFile(path), parsed: new Map() };
    this.#sources.set(path, source);
    return source;
  }
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : "absent";
}
