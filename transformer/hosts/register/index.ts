/** "onceward/register": `node --import onceward/register src/main.ts` runs a TypeScript application. */
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { hookRequire } from "./require-hooks.js";

process.setSourceMapsEnabled(true);
hookRequire();
register("./import-hooks.js", pathToFileURL(__filename));
