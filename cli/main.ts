#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { ExitCode } from "./exit-code.js";

const { version } = require("onceward/package.json") as { version: string };

// Each command loads its own code when it runs, so that none waits for another's compiler or driver.
const program = new Command("onceward")
  .description("Makes retries safe: build-checked idempotency, deduplication and transactions on PostgreSQL.")
  .version(version)
  .showHelpAfterError('Run "onceward help" for the commands and their options.')
  .exitOverride();

program.parseAsync().catch((error: unknown) => {
  // Commander has printed its own message.
  const isUsage = error instanceof CommanderError;
  if (!isUsage) console.error(`onceward: ${error instanceof Error ? error.message : error}`);
  process.exitCode = isUsage && error.exitCode === 0 ? ExitCode.Done : ExitCode.CouldNotRun;
});
