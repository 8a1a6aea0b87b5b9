import assert from "node:assert/strict";
import fc from "fast-check";
import { test } from "uvu";
import { APP } from "../../test/transformer/app.js";
import { COMPILERS, fileIn, programOf } from "../../test/transformer/compile.js";
import { emitText } from "../emit/text.js";
import { analyze } from "./analyze.js";

const [ts] = COMPILERS;

test("code with a piece missing, as an editor sees it, gets diagnostics and never a crash", () => {
  const [whole] = APP["main.ts"].split("export const options");
  const cuts = fc.sample(fc.tuple(fc.nat(whole.length), fc.integer({ min: 1, max: 40 })), {
    seed: 4,
    numRuns: 100,
    unbiased: true,
  });
  const sources = cuts.map(([start, length], index) => [
    `cut-${index}.ts`,
    (whole.slice(0, start) + whole.slice(start + length)).replace(/Orders|Inner/g, `$&${index}`),
  ]);
  const program = programOf({ ...APP, ...Object.fromEntries(sources) });
  let sound = 0;
  for (const [name] of sources) {
    const file = fileIn(program, name);
    const analysis = analyze(ts, program, file);
    for (const { start, length } of analysis.diagnostics) {
      assert.ok(start >= 0 && length >= 0 && start + length <= file.text.length, name);
    }
    emitText(ts, analysis);
    program.emit(file, () => {});
    sound += analysis.methods.length;
  }
  assert.ok(sound > sources.length);
});

test.run();
