import { dirname, resolve, sep } from "node:path";
import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import { BuildError } from "./build-error.js";
import { type Config, Configs, faultsOfConfig } from "./configs.js";
import { loadCompiler } from "./load-compiler.js";
import type { WorkspaceOptions } from "./options.js";
import { type Placed, Project } from "./project.js";
import { Sources } from "./sources.js";

/** The projects that a tool with no program of its own comes across. It takes paths that `normalize` gave. */
export class Workspace {
  readonly ts: Compiler;
  readonly configs: Configs;
  readonly sources: Sources;
  readonly #tsconfig: string | undefined;
  readonly #overridesOf: ((config: Config) => ts.CompilerOptions) | undefined;
  readonly #projects = new Map<string, Project>();
  readonly #owners = new Map<string, Project>();

  constructor({ tsconfig }: WorkspaceOptions = {}, overridesOf?: (config: Config) => ts.CompilerOptions) {
    this.#tsconfig = tsconfig && normalize(tsconfig);
    this.#overridesOf = overridesOf;
    const compiler = loadCompiler(this.#tsconfig ? dirname(this.#tsconfig) : process.cwd());
    this.ts = compiler.ts;
    this.configs = new Configs(compiler.ts);
    this.sources = new Sources(compiler);
  }

  /** The files on which any answer so far may depend, but for installed packages. */
  get paths(): string[] {
    return [...new Set([...this.#projects.values()].flatMap(({ paths }) => paths))];
  }

  projectAt(config: Config): Project {
    const project = this.#projects.get(config.path) ?? new Project(this, config, this.#overridesOf?.(config));
    this.#projects.set(config.path, project);
    return project;
  }

  /** The project that lists the file, looking through references, or else that of the nearest config. */
  projectOf(path: string): Project {
    let project = this.#owners.get(path);
    if (project) return project;
    const nearest = this.#tsconfig ?? this.configs.nearestTo(path);
    if (!nearest) throw new BuildError(`There is no tsconfig.json in a folder above ${path}. Add one.`);
    const configs = this.configs.withReferences(nearest);
    const config = configs.find(({ fileNames }) => fileNames.includes(path)) ?? this.configs.get(nearest);
    project = this.projectAt(config);
    const errors = faultsOfConfig(config);
    if (errors.length > 0) throw BuildError.of(this.ts, errors);
    this.#owners.set(path, project);
    return project;
  }

  /** Finds the file, with the text that a tool has for it, in a program. */
  place(path: string, text: string): Placed {
    if (text !== this.sources.textOf(path)) this.refresh(path);
    return this.projectOf(path).place(path, text);
  }

  /** Catches up with an edit of one source file, or else with anything on disk. Says if there was a change. */
  refresh(edited?: string): boolean {
    const isEdited = this.sources.refresh(edited === undefined ? undefined : [edited]);
    if (isEdited) for (const project of this.#projects.values()) project.outdate();
    if (edited !== undefined || !this.configs.refresh()) return isEdited;
    this.#projects.clear();
    this.#owners.clear();
    return true;
  }
}

/** A path as the compiler spells it. */
export function normalize(path: string): string {
  return resolve(path).replaceAll(sep, "/");
}

export function isTypeScript(path: string): boolean {
  return /\.([cm]?ts|tsx)$/.test(path) && !/\.d\.[cm]?ts$/.test(path);
}

/** Tools hand over a byte order mark, which the compiler leaves out when it reads a file. */
export function withoutMark(text: string): string {
  return text.replace(/^\uFEFF/, "");
}
