import { existsSync } from "node:fs";
import type ts from "typescript";
import type { AnnotatedMethod } from "../../transformer/analysis/method.js";
import { printable } from "../../transformer/wording.js";
import { counted } from "../report.js";
import { type Solution, shown } from "../solution.js";
import { type RecordedScope, ScopesFile } from "./scopes-file.js";

/** A build error that only the command can find, in the range of those about scopes. */
const LOST_SCOPE = 970550;

type UsedScope = RecordedScope & { readonly method: AnnotatedMethod };

/** The scopes that the code has, against those in the scopes file. It needs a solution with no build error. */
export class ScopeHistory {
  readonly file: ScopesFile;
  readonly #solution: Solution;
  readonly #used = new Map<string, UsedScope>();
  readonly #added: readonly UsedScope[];
  readonly #lost: ScopesFile["entries"];

  constructor(solution: Solution) {
    this.#solution = solution;
    this.file = new ScopesFile(solution.ts, solution.path);
    const { analyses } = solution;
    for (const { file, methods } of analyses.toSorted((one, other) =>
      one.file.fileName < other.file.fileName ? 1 : -1,
    )) {
      for (const method of methods) {
        if (method.scope) this.#used.set(method.scope.name, { scope: method.scope.name, path: file.fileName, method });
      }
    }
    const recorded = new Set(this.file.entries.map(({ scope }) => scope));
    this.#added = [...this.#used.values()].filter(({ scope }) => !recorded.has(scope));
    // A source file that is still there, but outside these projects, belongs to another tsconfig.
    const seen = new Set(analyses.map(({ file }) => file.fileName));
    this.#lost = this.file.entries.filter(
      ({ scope, path }) => !this.#used.has(scope) && (seen.has(path) || !existsSync(path)),
    );
  }

  get errors(): ts.Diagnostic[] {
    return this.#lost.map(({ scope, path, node }) => {
      const heir = this.#likelyHeirOf(scope, path);
      const message =
        `The scope ${JSON.stringify(scope)} has gone from ${shown(path)}, so the keys recorded under it would run again. ` +
        `If its method was renamed${heir ? ` to ${heir.name}` : ""}, add this to the annotation: ` +
        `scope: ${JSON.stringify(scope)}. If the method was removed for good, run "onceward check --update".`;
      const place = heir?.node.name ?? node;
      const file = heir?.node.getSourceFile() ?? this.file.source;
      const category = this.#solution.ts.DiagnosticCategory.Error;
      const [start, length] = [place.getStart(file), place.getWidth(file)];
      return { category, code: LOST_SCOPE, file, start, length, messageText: printable(message) };
    });
  }

  get notes(): string[] {
    if (!this.file.source || this.#added.length === 0 || this.#lost.length > 0) return [];
    const lack = `${shown(this.file.path)} lacks ${counted(this.#added.length, "new scope")}`;
    return [`${lack}, whose rename would go unnoticed. Run "onceward check --update".`];
  }

  /** Adds the new scopes to the file, and says what it did. */
  save({ forgetsLost }: { forgetsLost: boolean }): string[] {
    const forgotten = new Set(forgetsLost ? this.#lost : []);
    const kept = this.file.entries.filter((entry) => !this.#used.has(entry.scope) && !forgotten.has(entry));
    const scopes = [...kept, ...this.#used.values()];
    this.file.write(scopes);
    return [
      ...[...forgotten].map(({ scope }) => printable(`Forgot the scope ${JSON.stringify(scope)}.`)),
      `${shown(this.file.path)} lists ${counted(scopes.length, "scope")}. Commit it.`,
    ];
  }

  /** The one new method that kept the most of the file, the class's name and its own. */
  #likelyHeirOf(scope: string, path: string): AnnotatedMethod | undefined {
    const [className, methodName] = scope.split(".");
    const [best, next] = this.#added
      .map((added) => {
        const [newClass, newMethod] = added.method.name.split(".");
        const likeness = [added.path === path, newClass === className, newMethod === methodName].filter(Boolean).length;
        return { method: added.method, likeness };
      })
      .sort((one, other) => other.likeness - one.likeness);
    return best && best.likeness > (next?.likeness ?? 0) ? best.method : undefined;
  }
}
