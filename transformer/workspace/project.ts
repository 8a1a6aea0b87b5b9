import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import { OutputDigests } from "../hosts/output-digests.js";
import { instrument } from "../hosts/program.js";
import type { Config, Configs } from "./configs.js";
import type { Sources } from "./sources.js";

/** A file, and a program that holds it. */
export interface Placed {
  readonly program: ts.Program;
  readonly file: ts.SourceFile;
}

interface Surroundings {
  readonly ts: Compiler;
  readonly configs: Configs;
  readonly sources: Sources;
}

/** The program of one tsconfig file, which reports build errors and emits wrappers. */
export class Project {
  readonly options: ts.CompilerOptions;
  readonly #surroundings: Surroundings;
  readonly #digests: OutputDigests;
  #program: ts.Program | undefined;
  #isOutdated = false;
  /** The latest program made for a file that the config leaves out, such as a test, or for a text that is not on disk. */
  #aside: ts.Program | undefined;

  constructor(
    surroundings: Surroundings,
    readonly config: Config,
    overrides: ts.CompilerOptions = {},
  ) {
    this.#surroundings = surroundings;
    this.#digests = new OutputDigests(surroundings.ts);
    // Without its plugins, a compiler that is patched in place builds like any other.
    this.options = { ...config.options, configFile: config.options.configFile, ...overrides, plugins: undefined };
  }

  get program(): ts.Program {
    if (!this.#program || this.#isOutdated) this.#program = this.#create(this.config.fileNames);
    this.#isOutdated = false;
    return this.#program;
  }

  /** The application's own files among those read so far. */
  get paths(): string[] {
    const files = [this.#program, this.#aside].flatMap((program) => program?.getSourceFiles() ?? []);
    return [...this.config.files, ...files.map(({ fileName }) => fileName)].filter(
      (path) => !path.includes("/node_modules/"),
    );
  }

  outdate(): void {
    this.#isOutdated = true;
    this.#aside = undefined;
  }

  /**
   * Files that the config leaves out are placed one at a time, so that what is said of one never depends on which
   * others a tool has asked for.
   */
  place(path: string, text: string): Placed {
    for (const program of [this.program, this.#aside]) {
      const file = program?.getSourceFile(path);
      if (program && file?.text === text && !program.isSourceFileFromExternalLibrary(file)) return { program, file };
    }
    const replaced = text === this.#surroundings.sources.textOf(path) ? undefined : { path, text };
    const program = this.#create([...new Set([...this.config.fileNames, path])], replaced);
    if (!replaced) this.#aside = program;
    return { program, file: program.getSourceFile(path) as ts.SourceFile };
  }

  /** A digest of a file's wrappers and build errors. */
  digestOf({ program, file }: Placed): string {
    return (program === this.#program ? this.#digests : new OutputDigests(this.#surroundings.ts)).digestOf(
      program,
      file,
    );
  }

  #create(rootNames: readonly string[], replaced?: { path: string; text: string }): ts.Program {
    const { ts, configs, sources } = this.#surroundings;
    const host = {
      ...sources.hostFor(this.options, replaced),
      getParsedCommandLine: (path: string) => (ts.sys.fileExists(path) ? configs.get(path) : undefined),
      // Referenced projects are read from their sources, as an editor does, so that they need no build first.
      useSourceOfProjectReferenceRedirect: () => true,
    };
    const program = ts.createProgram({
      rootNames,
      options: this.options,
      projectReferences: this.config.projectReferences,
      configFileParsingDiagnostics: this.config.errors,
      host,
      oldProgram: this.#program,
    });
    instrument(ts, program);
    return program;
  }
}
