import type ts from "typescript";
import type { Compiler } from "../compiler.js";

/** A file with the compiler's internal fields. */
export type BuiltFile = ts.SourceFile & { readonly path: string; version?: string; readonly scriptSnapshot?: unknown };

type Internals = {
  getFileIncludeReasons(): Map<string, { readonly file?: string }[]>;
  emit(
    file: ts.SourceFile,
    write: ts.WriteFileCallback,
    cancellation: undefined,
    onlyDeclarations: true,
    transformers: undefined,
    force: true,
  ): unknown;
};

interface Change {
  /** The paths of the files whose text is new. */
  readonly edited: ReadonlySet<string>;
  /** Those, and the files in which a type may now mean something else. */
  readonly affected: ReadonlySet<string>;
}

/**
 * Follows a watched project from one program to the next. Like the compiler's builder, it passes an edit on to the
 * importers only if the file's declarations changed, so it affects the files that are checked again anyway.
 */
export class Changes {
  readonly #ts: Compiler;
  #options: ts.CompilerOptions | undefined;
  #versions = new Map<string, string | undefined>();
  readonly #declarations = new Map<string, string>();

  constructor(ts: Compiler) {
    this.#ts = ts;
  }

  advanceTo(program: ts.Program): Change {
    const files = new Map((program.getSourceFiles() as readonly BuiltFile[]).map((file) => [file.path, file]));
    const previous = this.#versions;
    const isSameProject = this.#options === program.getCompilerOptions() && previous.size === files.size;
    this.#options = program.getCompilerOptions();
    this.#versions = new Map([...files].map(([path, { version }]) => [path, version]));
    const edited = new Set([...files.keys()].filter((path) => previous.get(path) !== this.#versions.get(path)));
    const everything = () => {
      for (const path of this.#declarations.keys()) if (!edited.has(path)) this.#declarations.delete(path);
      return { edited, affected: new Set(files.keys()) };
    };
    if (!isSameProject || [...edited].some((path) => !previous.has(path))) {
      this.#declarations.clear();
      return everything();
    }

    const internals = program as unknown as Internals;
    const reasons = internals.getFileIncludeReasons();
    const reshaped = new Set([...edited].filter((path) => this.#isReshaped(internals, files.get(path) as BuiltFile)));
    for (const path of reshaped) {
      if (this.#reachesEveryFile(files.get(path))) return everything();
      for (const { file: importer } of reasons.get(path) ?? []) {
        if (importer === undefined) continue;
        reshaped.add(importer);
        // Its inferred types may have changed with what it imports.
        if (!edited.has(importer)) this.#declarations.delete(importer);
      }
    }
    return { edited, affected: new Set([...edited, ...reshaped]) };
  }

  #isReshaped(program: Internals, file: BuiltFile): boolean {
    const before = this.#declarations.get(file.path);
    this.#declarations.delete(file.path);
    if (file.isDeclarationFile) return true;
    const keep = (name: string, text: string) => {
      if (!name.endsWith(".map")) this.#declarations.set(file.path, text);
    };
    program.emit(file, keep, undefined, true, undefined, true);
    return before === undefined || before !== this.#declarations.get(file.path);
  }

  /** A script, `declare global` and `declare module` change types in files that do not import them. */
  #reachesEveryFile(file: ts.SourceFile | undefined): boolean {
    const ts = this.#ts;
    const isAugmentation = (node: ts.Node) =>
      ts.isModuleDeclaration(node) && (ts.isStringLiteral(node.name) || node.flags & ts.NodeFlags.GlobalAugmentation);
    return !file || !ts.isExternalModule(file) || file.statements.some(isAugmentation);
  }
}
