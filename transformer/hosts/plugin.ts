import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import { editorPlugin } from "./editor.js";
import { instrument } from "./program.js";
import { foldOutcomesIntoVersions } from "./versions.js";

/** "onceward/transformer": a plugin for tsserver, and a program transformer for ts-patch. */
function plugin(modules: { typescript: Compiler }): ts.server.PluginModule;
function plugin(program: ts.Program, host: unknown, entry: unknown, extras: { ts: Compiler }): ts.Program;
function plugin(
  subject: ts.Program | { typescript: Compiler },
  _host?: unknown,
  _entry?: unknown,
  extras?: { ts: Compiler },
): ts.Program | ts.server.PluginModule {
  if ("typescript" in subject) return editorPlugin(subject.typescript);
  if (!extras?.ts) {
    throw new Error(
      'onceward/transformer was loaded as a plain transformer, which cannot report build errors. Build with "tspc" ' +
        "(from ts-patch), with this in tsconfig.json's compilerOptions:\n" +
        '  "plugins": [{ "name": "onceward/transformer", "transform": "onceward/transformer", "transformProgram": true }]',
    );
  }
  if (instrument(extras.ts, subject)) foldOutcomesIntoVersions(extras.ts, subject);
  return subject;
}

export = plugin;
