import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type ts from "typescript";
import { analyze, type FileAnalysis } from "../transformer/analysis/analyze.js";
import type { Compiler } from "../transformer/compiler.js";
import type { Project } from "../transformer/workspace/project.js";
import { normalize, Workspace } from "../transformer/workspace/workspace.js";
import { nearestFile } from "./nearest-file.js";

export interface ProjectOption {
  readonly project?: string;
}

/** The tsconfig file that a command is given, and all that it references. */
export class Solution {
  readonly path: string;
  readonly workspace: Workspace;
  readonly ts: Compiler;

  constructor({ project }: ProjectOption) {
    this.path = normalize(findConfig(project));
    this.workspace = new Workspace({ tsconfig: this.path });
    this.ts = this.workspace.ts;
  }

  /** Each after those that it references. */
  get projects(): Project[] {
    return this.workspace.configs.withReferences(this.path).map((config) => this.workspace.projectAt(config));
  }

  /** One for each source file, under the first project that compiles it. */
  get analyses(): FileAnalysis[] {
    const analyses = new Map<string, FileAnalysis>();
    for (const { program } of this.projects) {
      for (const file of program.getSourceFiles()) {
        if (file.isDeclarationFile || analyses.has(file.fileName)) continue;
        analyses.set(file.fileName, analyze(this.ts, program, file));
      }
    }
    return [...analyses.values()];
  }

  /** Why the configs cannot be trusted to list the application's files. */
  get configErrors(): ts.Diagnostic[] {
    return this.projects.flatMap(({ config }) => config.errors);
  }

  /** All that `tspc --noEmit` would report. */
  diagnose(): readonly ts.Diagnostic[] {
    const { ts, configErrors } = this;
    if (configErrors.length > 0) return ts.sortAndDeduplicateDiagnostics(configErrors);
    // A referenced project's file has been judged already, by its own options.
    const judged = new Set<string | undefined>();
    const found = this.projects.flatMap(({ program, config }) => {
      for (const path of config.fileNames) judged.delete(path);
      const own = ts.getPreEmitDiagnostics(program).filter(({ file }) => !judged.has(file?.fileName));
      for (const path of config.fileNames) judged.add(path);
      return own;
    });
    return ts.sortAndDeduplicateDiagnostics(found);
  }
}

function findConfig(given: string | undefined): string {
  if (given === undefined) {
    const nearest = nearestFile(process.cwd(), "tsconfig.json");
    if (nearest) return nearest;
    throw new Error('There is no tsconfig.json here or above. Name one with -p, or create one with "npx tsc --init".');
  }
  const path = statSync(given, { throwIfNoEntry: false })?.isDirectory() ? join(given, "tsconfig.json") : given;
  if (!existsSync(path)) throw new Error(`${path} does not exist.`);
  return path;
}

/** A path as the user would type it. */
export function shown(path: string): string {
  return relative(process.cwd(), path);
}
