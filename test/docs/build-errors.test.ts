import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "uvu";
import { Code } from "../../transformer/codes.js";
import { ROOT } from "../harness/paths.js";
import { errorsIn, programOf } from "../transformer/compile.js";

const IMPORTS = `import {
  Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, managedClient, type PayloadCodec, ResourceTransaction,
} from "onceward";
declare const process: { env: Record<string, string | undefined> };`;

const exampleIn = (text: string) => /^```ts\n(.*?)^```$/ms.exec(text)![1];
const [introduction, ...sections] = readFileSync(`${ROOT}/docs/build-errors.md`, "utf8").split(/^### TS/m);

test("the page has each code once, in order", () => {
  assert.deepEqual(
    sections.map((section) => Number.parseInt(section, 10)),
    Object.values(Code),
  );
});

for (const section of sections) {
  const code = Number.parseInt(section, 10);
  test(`the example of TS${code} gets that error and no other`, () => {
    const source = [IMPORTS, exampleIn(introduction), exampleIn(section)].join("\n");
    const errors = errorsIn(
      programOf({ "example.ts": source }, { options: { experimentalDecorators: true } }),
      "example.ts",
    );
    assert.deepEqual([...new Set(errors.map((error) => error.code))], [code], JSON.stringify(errors));
  });
}

test.run();
