#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { ExitCode } from "./exit-code.js";
import { addOperatorCommands } from "./operator/commands.js";

const { version } = require("onceward/package.json") as { version: string };

// Each command loads its own code when it runs, so that none waits for another's compiler or driver.
const program = new Command("onceward")
  .description("Makes retries safe: build-checked idempotency, deduplication and transactions on PostgreSQL.")
  .version(version)
  .showHelpAfterError('Run "onceward help" for the commands and their options.')
  .exitOverride();

const PROJECT = [
  "-p, --project <path>",
  "a tsconfig file, or its folder (default: the nearest tsconfig.json)",
] as const;
const JSON_OUTPUT = ["--json", "print JSON"] as const;

program
  .command("init")
  .description("add the transformer to tsconfig.json, create the scopes file, and print the set-up for your tools")
  .option(...PROJECT)
  .action(async (options) => (await import("./commands/init.js")).init(options));

program
  .command("check")
  .description("report type errors, build errors and scopes that have gone")
  .option(...PROJECT)
  .option(...JSON_OUTPUT)
  .option("--update", "write today's scopes to the scopes file, and forget those that have gone")
  .action(async (options) => (await import("./commands/check.js")).check(options));

program
  .command("build")
  .description("check, and then compile with the transformer")
  .option(...PROJECT)
  .option(...JSON_OUTPUT)
  .action(async (options) => (await import("./commands/build.js")).build(options));

program
  .command("explain")
  .description("list each annotated method's plan, or print one method's generated wrapper")
  .argument("[Class.method]")
  .option(...PROJECT)
  .option(...JSON_OUTPUT)
  .action(async (name, options) => (await import("./commands/explain.js")).explain(name, options));

addOperatorCommands(program);

program.parseAsync().catch((error: unknown) => {
  // Commander has printed its own message.
  const isUsage = error instanceof CommanderError;
  if (!isUsage) console.error(`onceward: ${error instanceof Error ? error.message : error}`);
  process.exitCode = isUsage && error.exitCode === 0 ? ExitCode.Done : ExitCode.CouldNotRun;
});
