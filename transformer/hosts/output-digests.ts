import { hash } from "node:crypto";
import type ts from "typescript";
import { analyzerOf, type FileAnalysis } from "../analysis/analyze.js";
import type { Compiler } from "../compiler.js";
import { render } from "../emit/render.js";
import { type BuiltFile, Changes } from "./changes.js";

/** What a sound file came to, kept without its syntax tree or types. */
interface Outcome {
  readonly digest: string;
  readonly defaultScopes: readonly string[];
  readonly constantFiles: readonly string[];
}

/**
 * A wrapper depends on other files, in ways that no tool follows. This gives each file of a watched project a digest
 * of its wrappers and errors, and analyses it again only after a change that could bear on them.
 */
export class OutputDigests {
  readonly #ts: Compiler;
  readonly #changes: Changes;
  readonly #sound = new Map<string, Outcome>();
  #latest: WeakRef<ts.Program> | undefined;

  constructor(ts: Compiler) {
    this.#ts = ts;
    this.#changes = new Changes(ts);
  }

  /** "" for a file with no annotation. */
  digestOf(program: ts.Program, file: ts.SourceFile): string {
    if (program !== this.#latest?.deref()) this.#advanceTo(program);
    const { path } = file as BuiltFile;
    const analyzer = analyzerOf(this.#ts, program);
    const known = this.#sound.get(path);
    if (known && !known.defaultScopes.some((scope) => analyzer.scopes.isContested(scope))) return known.digest;

    const analysis = analyzer.analyze(file);
    const outcome = outcomeOf(this.#ts, analysis);
    // An error can be mended from anywhere, so a file that has one is analysed every time.
    if (analysis.diagnostics.length === 0) this.#sound.set(path, outcome);
    else this.#sound.delete(path);
    return outcome.digest;
  }

  #advanceTo(program: ts.Program): void {
    this.#latest = new WeakRef(program);
    const { edited, affected } = this.#changes.advanceTo(program);
    for (const [path, { constantFiles }] of this.#sound) {
      if (affected.has(path) || constantFiles.some((other) => edited.has(other))) this.#sound.delete(path);
    }
  }
}

function outcomeOf(ts: Compiler, analysis: FileAnalysis): Outcome {
  const rendering = render(ts, analysis);
  const texts = [
    ...(rendering?.header ?? []),
    ...(rendering?.methods ?? []).map(({ wrapper, replace }) => [wrapper, replace?.expression]),
    ...analysis.diagnostics.map(({ start, messageText }) => [start, messageText]),
  ];
  return {
    digest: texts.length > 0 ? hash("sha256", JSON.stringify(texts), "base64url").slice(0, 22) : "",
    defaultScopes: analysis.methods.flatMap(({ scope }) => (scope?.isDefault ? [scope.name] : [])),
    constantFiles: [...analysis.constantFiles].map((file) => (file as BuiltFile).path),
  };
}
