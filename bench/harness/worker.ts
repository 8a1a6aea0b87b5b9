/** One contender's process. Each has its own, so that none pays for another's async hooks or garbage. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Contender, type Result, type Setup, sampleResult } from "./contender.js";
import { Driver, type Load } from "./loads.js";

async function main(entry: string, setup: Setup): Promise<void> {
  const [file, name] = entry.split("#");
  const contender: Contender = require(`../contenders/${file}.js`)[name];
  const result = sampleResult(setup.bytes);
  const body = { ms: 0, runs: 0 };
  const work = async (): Promise<Result> => {
    body.runs++;
    if (body.ms > 0) await sleep(body.ms);
    return result;
  };
  const driver = new Driver(await contender(setup, work), body, setup.bytes);
  process.on("message", async (load: Load) => process.send?.(await driver.measure(load)));
  process.on("disconnect", () => process.exit());
  process.send?.("ready");
}

void main(process.argv[2], JSON.parse(process.argv[3]));
