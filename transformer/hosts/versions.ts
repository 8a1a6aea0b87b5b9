import { hash } from "node:crypto";
import type ts from "typescript";
import { analyzerOf, type FileAnalysis } from "../analysis/analyze.js";
import { outlineOf } from "../analysis/outline.js";
import type { Compiler } from "../compiler.js";
import { render } from "../emit/render.js";
import { type BuiltFile, Changes } from "./changes.js";

/** What a sound file came to, kept without its syntax tree or types. */
interface Outcome {
  readonly digest: string;
  readonly defaultScopes: readonly string[];
  readonly constantFiles: readonly string[];
}

interface Project {
  readonly changes: Changes;
  outcomes: Map<string, Outcome>;
}

const SEPARATOR = "+onceward:";
const projects = new Map<unknown, Project>();

/**
 * An incremental build checks and emits a file again when its version changes. A wrapper also depends on other files,
 * in ways that the builder does not follow, so each annotated file's version gets a digest of its output and errors.
 */
export function foldOutcomesIntoVersions(ts: Compiler, program: ts.Program): void {
  const files = program.getSourceFiles() as readonly BuiltFile[];
  // A plain build has no versions. A language service compares them with its host's, and would parse again for ever.
  if (files.some((file) => file.version === undefined || file.scriptSnapshot)) return;
  const decorated = files.filter((file) => outlineOf(ts, file).decorators.length > 0);
  const { configFilePath } = program.getCompilerOptions();
  if (decorated.length === 0) {
    projects.delete(configFilePath);
    return;
  }
  const unfold = () => {
    for (const file of decorated) file.version = file.version?.split(SEPARATOR)[0];
  };
  unfold();
  // The builder reads them at once. Later a watcher compares them with its own, and would find a change in each.
  queueMicrotask(unfold);

  const project: Project = projects.get(configFilePath) ?? { changes: new Changes(ts), outcomes: new Map() };
  projects.set(configFilePath, project);
  const { edited, affected } = project.changes.advanceTo(program);
  const previous = project.outcomes;
  project.outcomes = new Map();

  const analyzer = analyzerOf(ts, program);
  for (const file of decorated) {
    let outcome = affected.has(file.path) ? undefined : previous.get(file.path);
    let isSound = true;
    if (
      !outcome ||
      outcome.constantFiles.some((path) => edited.has(path)) ||
      outcome.defaultScopes.some((scope) => analyzer.scopes.isContested(scope))
    ) {
      const analysis = analyzer.analyze(file);
      outcome = outcomeOf(ts, analysis);
      isSound = analysis.diagnostics.length === 0;
    }
    // An error can be mended from anywhere, so a file that has one is analysed every time.
    if (isSound) project.outcomes.set(file.path, outcome);
    if (outcome.digest) file.version += SEPARATOR + outcome.digest;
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
