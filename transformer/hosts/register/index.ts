/** "onceward/register": `node --import onceward/register src/main.ts` runs a TypeScript application. */
import Module from "node:module";
import { pathToFileURL } from "node:url";
import { hooksInThread } from "./import-hooks.js";
import { hookRequire } from "./require-hooks.js";

/** From this version on `register` warns that it is deprecated. */
const FIRST_NODE_WITHOUT_REGISTER = 26;

process.setSourceMapsEnabled(true);
if (Number.parseInt(process.versions.node, 10) >= FIRST_NODE_WITHOUT_REGISTER) {
  (Module as unknown as { registerHooks(hooks: object): void }).registerHooks(hooksInThread);
} else {
  hookRequire();
  Module.register("./import-hooks.js", pathToFileURL(__filename));
}
