/** `npm run chaos`. It exits with 1 if a rule was broken. */
import { randomBytes } from "node:crypto";
import { Command, InvalidArgumentError, Option } from "commander";
import { runChaos } from "./chaos.js";
import { FAULTS } from "./faults.js";
import { SABOTAGES } from "./sabotage.js";

const EXAMPLES_PER_RULE = 5;

function count(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) === 0) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

void new Command("npm run chaos --")
  .description(
    "Sends duplicates through every annotation while processes and connections fail, then checks the ledger.",
  )
  .option("--seed <text>", "fixes the sequence of calls and faults", randomBytes(4).toString("hex"))
  .option("--calls <count>", "the least number of calls", count, 10_000)
  .option("--faults <count>", "the number of faults", count, 27)
  .option("--workers <count>", "the number of worker processes", count, 4)
  .addOption(new Option("--kinds <fault...>", "only these faults").choices(Object.keys(FAULTS)))
  .addOption(new Option("--sabotages <name...>", "break the library on purpose").choices(Object.keys(SABOTAGES)))
  .action(async (settings) => {
    console.log(`Seed ${settings.seed}`);
    const onFault = (fault: string, calls: number) => console.error(`${String(calls).padStart(8)} calls: ${fault}`);
    const { violations, ...figures } = await runChaos({ ...settings, onFault });
    console.log(figures);
    const broken = Object.entries(violations);
    for (const [rule, breaches] of broken) {
      console.log(`\nBROKEN ${breaches.length} times: ${rule}\n  ${breaches.slice(0, EXAMPLES_PER_RULE).join("\n  ")}`);
    }
    if (broken.length === 0) console.log(`\nEvery rule held (${Math.round(process.uptime())} s).`);
    process.exitCode = broken.length === 0 ? 0 : 1;
  })
  .parseAsync();
