import assert from "node:assert/strict";
import { on } from "node:events";
import { createInterface } from "node:readline";
import { test } from "uvu";
import { Project, tsconfig } from "../../test/harness/project.js";
import { Code } from "../codes.js";

const ORDERS = `import { Deduplicated, IdempotencyKey, Idempotent } from "onceward";
import type { Placed } from "./event.js";
export class Orders {
  @Idempotent({ key: "#event.ordrId" })
  async onPlaced(event: Placed, spare?: number) {}
  @Deduplicated({ policy: "" })
  async cancel(@IdempotencyKey id: string) {}
}
const options = { deduplication: { commands: {} } };
declare module "onceward" { interface Register { options: typeof options } }`;

for (const typescript of ["typescript", "typescript-5"]) {
  test(`tsserver shows build errors as one types, on ${typescript}`, async () => {
    const files = {
      "tsconfig.json": tsconfig({ types: [], noUnusedLocals: true }),
      "src/orders.ts": ORDERS,
      "src/event.ts": "export interface Placed { orderId: string }",
    };
    const project = new Project(files, { typescript });
    const flags = ["--disableAutomaticTypingAcquisition", "--pluginProbeLocations", project.folder];
    const server = project.start("node_modules/typescript/lib/tsserver.js", ...flags);
    const lines = on(createInterface(server.stdout), "line", { close: ["close"] });
    const request = async (command: string, parameters: object) => {
      server.stdin.write(`${JSON.stringify({ seq: 0, type: "request", command, arguments: parameters })}\n`);
      for (;;) {
        const { done, value } = await lines.next();
        assert.ok(!done, "tsserver ended");
        const message = value[0].startsWith("{") ? JSON.parse(value[0]) : {};
        if (message.command !== command) continue;
        assert.ok(message.success, message.message);
        return message.body;
      }
    };
    const file = project.path("src/orders.ts");
    const open = (name: string, fileContent: string) =>
      request("updateOpen", { openFiles: [{ file: project.path(name), fileContent }] });
    const errors = () => request("semanticDiagnosticsSync", { file });

    try {
      await open("src/orders.ts", ORDERS);
      assert.deepEqual(await errors(), [
        {
          category: "error",
          code: Code.UnknownMember,
          start: { line: 4, offset: 30 },
          end: { line: 4, offset: 36 },
          text: "'ordrId' is not a member of Placed. Did you mean 'orderId'?",
        },
      ]);

      await open("src/event.ts", "export interface Placed { ordrId: string }");
      assert.deepEqual(await errors(), []);
      const suggestions = await request("suggestionDiagnosticsSync", { file });
      assert.deepEqual(
        suggestions.map(({ text }) => text),
        ["'spare' is declared but its value is never read."],
      );

      const typed = { start: { line: 4, offset: 16 }, end: { line: 4, offset: 16 }, newText: "\nttl: '1h',\n" };
      await request("updateOpen", { changedFiles: [{ fileName: file, textChanges: [typed] }] });
      assert.deepEqual(
        (await errors()).map(({ code, start }) => [code, start]),
        [[Code.BadDuration, { line: 5, offset: 6 }]],
      );

      const { entries } = await request("completionInfo", { file, line: 8, offset: 28 });
      assert.deepEqual(
        entries
          .map(({ name }) => name)
          .filter(Boolean)
          .sort(),
        ["commands", "default"],
      );
    } finally {
      server.kill();
    }
  });
}

test.run();
