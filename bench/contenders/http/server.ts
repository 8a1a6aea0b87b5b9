/** The process of one framework with one protection. It tells its parent the port. */
import type { AddressInfo } from "node:net";
import type { Setup } from "../../harness/contender.js";
import { createRoute, type Framework, type Protection } from "./route.js";

async function main(setup: Setup): Promise<void> {
  const [file, name] = String(setup.framework).split("#");
  const start: Framework = require(`./${file}.js`)[name];
  const server = await start(await createRoute(setup, setup.protection as Protection));
  // The client is paused between its turns, and must find its connections still open.
  server.keepAliveTimeout = 0;
  process.on("disconnect", () => process.exit()).send?.((server.address() as AddressInfo).port);
}

void main(JSON.parse(process.argv[2]));
