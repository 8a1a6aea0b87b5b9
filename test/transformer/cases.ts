import assert from "node:assert/strict";
import { suite } from "uvu";
import { COMPILERS, errorsIn, programOf } from "./compile.js";

type Expected = [code: number, span: string, message?: string];

const IMPORTS = `import { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, ResourceTransaction } from "onceward";`;

/**
 * A table of sources, each with exactly the errors that it must get. They are compiled as the files of one program, on
 * each compiler. `Subject` becomes a class name of the case's own, so that default scopes do not meet.
 */
export class Cases {
  readonly #cases: { title: string; source: string; expected: Expected[] }[] = [];

  constructor(
    private readonly name: string,
    private readonly setting: { prelude?: string; files?: Record<string, string>; options?: object } = {},
  ) {}

  /** A whole file. */
  file(title: string, source: string, ...expected: Expected[]): void {
    this.#cases.push({ title, source, expected });
  }

  /** The members of one class. */
  members(title: string, members: string, ...expected: Expected[]): void {
    this.file(title, `export class Subject { ${members} }`, ...expected);
  }

  run(): void {
    const { prelude = "", files, options } = this.setting;
    const sources = this.#cases.map(({ source }, index) => [
      `case-${index}.ts`,
      `${IMPORTS}\n${prelude}\n${source.replaceAll("Subject", `Subject${index}`)}`,
    ]);
    for (const ts of COMPILERS) {
      const test = suite(`${this.name}, TypeScript ${ts.version}`);
      let program;
      test.before(() => {
        program = programOf({ ...files, ...Object.fromEntries(sources) }, { ts, options });
      });
      for (const [index, { title, expected }] of this.#cases.entries()) {
        test(title, () => {
          const found = errorsIn(program, `case-${index}.ts`).map(({ code, span, message }, position) =>
            [code, span, message.replace(/Subject\d+/g, "Subject")].slice(0, expected[position]?.length),
          );
          assert.deepEqual(found, expected);
        });
      }
      test.run();
    }
  }
}
