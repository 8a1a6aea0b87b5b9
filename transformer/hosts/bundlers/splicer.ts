import { analyze } from "../../analysis/analyze.js";
import { outlineOf } from "../../analysis/outline.js";
import { type EmittedText, emitText } from "../../emit/text.js";
import { BuildError } from "../../workspace/build-error.js";
import { faultsOf } from "../../workspace/faults.js";
import type { WorkspaceOptions } from "../../workspace/options.js";
import { isTypeScript, normalize, Workspace, withoutMark } from "../../workspace/workspace.js";

interface Spliced {
  /** Absent if the file needs no change. With an error it still has the faulty annotation, and refuses to load. */
  readonly output?: EmittedText;
  readonly error?: BuildError;
}

/** Splices wrappers into TypeScript text, for bundlers, which then compile it as they would any other. */
export class Splicer {
  readonly workspace: Workspace;
  readonly #decorated = new Map<string, { readonly text: string; readonly isDecorated: boolean }>();

  constructor(options?: WorkspaceOptions) {
    this.workspace = new Workspace(options);
  }

  splice(id: string, code: string): Spliced {
    const { ts } = this.workspace;
    const [path, text] = [pathOf(id), withoutMark(code)];
    if (!this.#isDecorated(path, text)) return { error: this.#lostAnnotations(id, text) };
    const { program, file } = this.workspace.place(path, text);
    const faults = faultsOf(ts, { program, file });
    const error = faults.length > 0 ? BuildError.of(ts, faults) : undefined;
    return { output: emitText(ts, analyze(ts, program, file)), error };
  }

  /** Changes whenever a change in another file gives this one other wrappers or errors. "" if it has no annotation. */
  digestOf(id: string): string {
    const path = pathOf(id);
    const text = isTypeScript(path) ? this.workspace.sources.textOf(path) : undefined;
    if (text === undefined || !this.#isDecorated(path, text)) return "";
    try {
      const project = this.workspace.projectOf(path);
      return project.digestOf(project.place(path, text));
    } catch (error) {
      // It is reported when the file is spliced.
      if (error instanceof BuildError) return error.message;
      throw error;
    }
  }

  /** Syntax alone, so that a build with no decorator makes no program. */
  #isDecorated(path: string, text: string): boolean {
    if (!text.includes("@")) return false;
    const known = this.#decorated.get(path);
    if (known?.text === text) return known.isDecorated;
    const { ts } = this.workspace;
    const language = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseNone };
    const isDecorated = outlineOf(ts, ts.createSourceFile(path, text, language)).decorators.length > 0;
    this.#decorated.set(path, { text, isDecorated });
    return isDecorated;
  }

  /** A compiler that ran first may have dropped an annotation, which would leave its method unprotected. */
  #lostAnnotations(id: string, text: string): BuildError | undefined {
    // With a query, such as Vite's ?raw, the module may be something else than the file's code.
    if (id.includes("?") || /["']onceward\/(generated|nest)["']/.test(text)) return undefined;
    this.workspace.refresh(pathOf(id));
    if (this.digestOf(id) === "") return undefined;
    return new BuildError(
      `${id} was compiled before Onceward's plugin saw its annotations. Put the plugin first, and compile ` +
        "TypeScript with a plugin that transforms the code that it is given, such as rollup-plugin-esbuild.",
    );
  }
}

export function pathOf(id: string): string {
  return normalize(id.replace(/\?.*/s, ""));
}
