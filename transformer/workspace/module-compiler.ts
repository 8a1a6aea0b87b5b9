import type ts from "typescript";
import { BuildError } from "./build-error.js";
import type { Config } from "./configs.js";
import { faultsOf } from "./faults.js";
import type { WorkspaceOptions } from "./options.js";
import { normalize, Workspace, withoutMark } from "./workspace.js";

export type ModuleFormat = "commonjs" | "module";

/** The newest syntax that every supported Node runs. It has no decorators, which "esnext" would leave as they are. */
const NEWEST_TARGET = "ES2023";

/**
 * Compiles one file at a time to JavaScript that Node can run, for loaders. It emits from the whole program as tsc
 * does, so decorator metadata and imports of types come out the same, but it reports no type errors.
 */
export class ModuleCompiler {
  readonly workspace: Workspace;

  constructor(format: ModuleFormat, options?: WorkspaceOptions) {
    this.workspace = new Workspace(options, (config) => this.#overridesOf(config, format));
  }

  /** The code, which ends in its source map. */
  compile(fileName: string, source: string, before: ts.TransformerFactory<ts.SourceFile>[] = []): string {
    const { ts } = this.workspace;
    const { program, file } = this.workspace.place(normalize(fileName), withoutMark(source));
    const errors = [...program.getSyntacticDiagnostics(file), ...faultsOf(ts, { program, file })];
    if (errors.length > 0) throw BuildError.of(ts, errors);
    let code: string | undefined;
    const keep = (_name: string, text: string) => {
      code = text;
    };
    program.emit(file, keep, undefined, false, { before });
    if (code === undefined) throw new BuildError(`The compiler gives no JavaScript for ${fileName}.`);
    return code;
  }

  /** As Node decides it for JavaScript: by the extension, or else by package.json. */
  formatOf(fileName: string): ModuleFormat {
    const { ts } = this.workspace;
    const asNode = { module: ts.ModuleKind.NodeNext, moduleResolution: ts.ModuleResolutionKind.NodeNext };
    const format = ts.getImpliedNodeFormatForFile(normalize(fileName), undefined, ts.sys, asNode);
    return format === ts.ModuleKind.ESNext ? "module" : "commonjs";
  }

  /** The application's file that an import in a TypeScript file means, if any. Packages are left to Node. */
  resolve(specifier: string, importer: string): string | undefined {
    const { ts } = this.workspace;
    const path = normalize(importer);
    const { options } = this.workspace.projectOf(path);
    const found = ts.resolveModuleName(specifier, path, options, ts.sys).resolvedModule;
    const isOwn = found && !found.isExternalLibraryImport && !found.extension.startsWith(".d.");
    return isOwn ? found.resolvedFileName : undefined;
  }

  #overridesOf({ options }: Config, format: ModuleFormat): ts.CompilerOptions {
    const { ts } = this.workspace;
    const { ModuleKind, ModuleResolutionKind, ScriptTarget } = ts;
    const { module = ModuleKind.None, moduleResolution, target = ScriptTarget.ESNext } = options;
    const followsNode = module >= ModuleKind.Node16 && module <= ModuleKind.NodeNext;
    const isNode10 = moduleResolution === ModuleResolutionKind.Node10;
    return {
      module: format === "module" ? ModuleKind.ESNext : ModuleKind.CommonJS,
      // Node's own resolution would tie each file's format to package.json, and Jest runs either kind as CommonJS.
      moduleResolution: isNode10 ? moduleResolution : ModuleResolutionKind.Bundler,
      customConditions: [...(options.customConditions ?? []), "node"],
      esModuleInterop: options.esModuleInterop ?? (followsNode || module === ModuleKind.Preserve || undefined),
      moduleDetection: options.moduleDetection ?? (followsNode ? ts.ModuleDetectionKind.Force : undefined),
      target: Math.min(target, ScriptTarget[NEWEST_TARGET]),
      lib: options.lib ?? [ts.getDefaultLibFileName({ target })],
      verbatimModuleSyntax: format === "module" && options.verbatimModuleSyntax,
      noCheck: true,
      // Otherwise a file beside its old output, or beside a JavaScript namesake, would not be emitted.
      suppressOutputPathCheck: true,
      inlineSourceMap: true,
      inlineSources: true,
      ...NO_OTHER_OUTPUT,
    };
  }
}

const NO_OTHER_OUTPUT: ts.CompilerOptions = Object.fromEntries(
  [
    ...[
      "composite",
      "declaration",
      "declarationDir",
      "declarationMap",
      "emitBOM",
      "emitDeclarationOnly",
      "incremental",
    ],
    ...["mapRoot", "noEmit", "noEmitOnError", "outDir", "outFile", "rewriteRelativeImportExtensions", "sourceMap"],
    ...["sourceRoot", "tsBuildInfoFile"],
  ].map((name) => [name, undefined]),
);
