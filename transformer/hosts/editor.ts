import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import { instrument } from "./program.js";

/** Shows build errors as one types. The language service makes a new program for each edit. */
export function editorPlugin(ts: Compiler): ts.server.PluginModule {
  return {
    create: ({ languageService }) => ({
      ...languageService,
      getSemanticDiagnostics(fileName) {
        const program = languageService.getProgram();
        if (program) instrument(ts, program);
        return languageService.getSemanticDiagnostics(fileName);
      },
    }),
  };
}
