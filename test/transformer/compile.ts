import { readFileSync } from "node:fs";
import type ts from "typescript";
import type { Compiler } from "../../transformer/compiler.js";
import { instrument } from "../../transformer/hosts/program.js";
import { ROOT } from "../harness/paths.js";

export const COMPILERS: Compiler[] = [require("typescript"), require("typescript-5")];

/** Parsing the libraries' declarations is most of a small build, so programs share them. */
const libraries = new Map<string, ts.SourceFile | undefined>();

/** An instrumented program over sources in memory. They stand in `folder`, whose packages they can import. */
export function programOf(
  sources: Record<string, string>,
  { ts = COMPILERS[0], folder = `${ROOT}/virtual`, options = {} } = {},
): ts.Program {
  const settings = {
    target: "es2022",
    lib: ["es2023"],
    module: "nodenext",
    strict: true,
    skipLibCheck: true,
    types: [],
  };
  const converted = ts.convertCompilerOptionsFromJson({ ...settings, ...options }, folder);
  if (converted.errors.length > 0) throw new Error(String(converted.errors[0].messageText));
  const texts = new Map(Object.entries(sources).map(([name, text]) => [`${folder}/${name}`, text]));
  const disk = ts.createCompilerHost(converted.options);
  const host: ts.CompilerHost = {
    ...disk,
    fileExists: (path) => texts.has(path) || disk.fileExists(path),
    directoryExists: (path) => `${path}/`.startsWith(`${folder}/`) || ts.sys.directoryExists(path),
    readFile: (path) => texts.get(path) ?? disk.readFile(path),
    getSourceFile(path, language) {
      if (texts.has(path)) return ts.createSourceFile(path, texts.get(path)!, language);
      const key = `${ts.version} ${path}`;
      if (!libraries.has(key)) libraries.set(key, ts.createSourceFile(path, readFileSync(path, "utf8"), language));
      return libraries.get(key);
    },
  };
  const roots = [...texts.keys()].filter((path) => !path.endsWith(".json"));
  const program = ts.createProgram(roots, converted.options, host);
  instrument(ts, program);
  return program;
}

export interface Found {
  code: number;
  /** The text that it underlines. */
  span: string;
  message: string;
}

/** All that the compiler and the transformer say about one of a program's sources. */
export function errorsIn(program: ts.Program, name: string): Found[] {
  const file = fileIn(program, name);
  return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]
    .sort((one, other) => one.start! - other.start!)
    .map(({ code, start, length, messageText }) => ({
      code,
      span: file.text.slice(start, start! + length!),
      message: COMPILERS[0].flattenDiagnosticMessageText(messageText, "\n"),
    }));
}

export function fileIn(program: ts.Program, name: string): ts.SourceFile {
  return program.getSourceFile(program.getRootFileNames().find((path) => path.endsWith(`/${name}`))!)!;
}
