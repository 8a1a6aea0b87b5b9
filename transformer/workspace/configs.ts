import { posix } from "node:path";
import type ts from "typescript";
import type { Compiler } from "../compiler.js";

/** A tsconfig file, with what it extends. */
export interface Config extends ts.ParsedCommandLine {
  readonly path: string;
  /** Itself, and those that it extends. */
  readonly files: readonly string[];
}

/** Options that only tune TypeScript 7's own compiler, and that no earlier one knows. */
const NATIVE_OPTION = /^"(builders|checkers|deduplicatePackages|pprofDir|quiet|singleThreaded)"/;
/** TypeScript 7's name for a target and for libraries that 6.0 has under "esnext". */
const NATIVE_EDITION = /"es2026(\.\w+)?"/gi;

/** "The 'files' list is empty" and "No inputs were found". */
const NO_INPUT_CODES = new Set([18002, 18003]);

/** Its errors, but for listing no file, which matters only to a tool that builds from that list. */
export function faultsOfConfig({ errors }: Config): ts.Diagnostic[] {
  return errors.filter(({ code }) => !NO_INPUT_CODES.has(code));
}

/** Reads each tsconfig file once, until `refresh`. Paths are absolute, with forward slashes. */
export class Configs {
  readonly #ts: Compiler;
  readonly #read = new Map<string, Config>();

  constructor(ts: Compiler) {
    this.#ts = ts;
  }

  get(path: string): Config {
    const config = this.#read.get(path) ?? this.#parse(path);
    this.#read.set(path, config);
    return config;
  }

  /** The config at `path`, after all that it references. */
  withReferences(path: string, seen = new Set<string>()): Config[] {
    if (seen.has(path)) return [];
    seen.add(path);
    const config = this.get(path);
    const referenced = (config.projectReferences ?? []).map((one) => this.#ts.resolveProjectReferencePath(one));
    return [...referenced.flatMap((one) => this.withReferences(one, seen)), config];
  }

  nearestTo(file: string): string | undefined {
    return this.#ts.findConfigFile(posix.dirname(file), this.#ts.sys.fileExists);
  }

  /** Reads them again, and says if any has other options or lists other files. */
  refresh(): boolean {
    const summaryOf = ({ options, fileNames, projectReferences, errors }: Config) =>
      JSON.stringify([options, fileNames, projectReferences, errors.map(({ messageText }) => messageText)]);
    const isChanged = [...this.#read].some(([path, config]) => summaryOf(config) !== summaryOf(this.#parse(path)));
    if (isChanged) this.#read.clear();
    return isChanged;
  }

  #parse(path: string): Config {
    const ts = this.#ts;
    const readFile = (name: string) =>
      ts.sys.readFile(name)?.replace(NATIVE_EDITION, (edition) => '"esnext"'.padEnd(edition.length));
    const source = ts.readJsonConfigFile(path, readFile);
    // Of a file that cannot be read there is only the reason.
    const parsed: ts.ParsedCommandLine = source.statements
      ? ts.parseJsonSourceFileConfigFileContent(source, { ...ts.sys, readFile }, posix.dirname(path), undefined, path)
      : { options: { configFile: source }, fileNames: [], errors: [] };
    const errors = ts
      .getConfigFileParsingDiagnostics(parsed)
      .filter(({ file, start }) => !NATIVE_OPTION.test(file?.text.slice(start) ?? ""));
    return { ...parsed, errors, path, files: [path, ...(source.extendedSourceFiles ?? [])] };
  }
}
