import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../harness/paths.js";
import { type Files, type Outcome, Project } from "../harness/project.js";

/** The application that every toolchain builds, with Onceward installed as files, since tools treat links as sources. */
export function toolchainsApp(files: Files = {}, links = {}): Project {
  const project = new Project({}, links);
  cpSync(join(ROOT, "fixtures/toolchains"), project.folder, { recursive: true });
  project.copyPackage("onceward", ["package.json", "transformer.js", "dist"]);
  project.write(files);
  return project;
}

export const COMMONJS = { "package.json": { name: "toolchains" } };

/** Edits that leave the annotated file as it is. */
export const scopeNamed = (scope: string) => ({ "src/names.ts": `export const SCOPE = "${scope}";` });
export const orderWith = (member: string) => ({ "src/order.ts": `export interface Order { ${member}: string }` });
export const WRONG_KEY = "TS970203: 'orderId' is not a member of Order. Did you mean 'orderID'?";

export function assertBehaves({ status, output }: Outcome, { scope = "settlements", hasMetadata = true } = {}) {
  assert.equal(status, 0, output);
  assert.deepEqual(JSON.parse(/^seen: (.*)$/m.exec(output)?.[1] ?? assert.fail(output)), {
    settled: [1, 1],
    cancelled: [20, 20],
    conflict: "KeyConflictError",
    metadata: hasMetadata ? ["String", "Number"] : null,
    thrownAt: "src/orders.ts:32",
    scopes: [scope, "Orders.#count", "Orders.cancel", "Orders.refund"],
  });
}
