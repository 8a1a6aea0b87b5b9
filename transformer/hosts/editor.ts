import type ts from "typescript";
import { analyze } from "../analysis/analyze.js";
import { isReadByKey } from "../analysis/diagnostics.js";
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
      // Otherwise the editor would fade a key's parameter, and offer to remove it.
      getSuggestionDiagnostics(fileName) {
        const program = languageService.getProgram();
        return languageService
          .getSuggestionDiagnostics(fileName)
          .filter((suggestion) => !program || !isReadByKey(ts, analyze(ts, program, suggestion.file), suggestion));
      },
    }),
  };
}
