import type ts from "typescript";
import { outlineOf } from "../analysis/outline.js";
import type { Compiler } from "../compiler.js";
import type { BuiltFile } from "./changes.js";
import { OutputDigests } from "./output-digests.js";

const SEPARATOR = "+onceward:";
const projects = new Map<unknown, OutputDigests>();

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

  const digests = projects.get(configFilePath) ?? new OutputDigests(ts);
  projects.set(configFilePath, digests);
  for (const file of decorated) {
    const digest = digests.digestOf(program, file);
    if (digest) file.version += SEPARATOR + digest;
  }
}
