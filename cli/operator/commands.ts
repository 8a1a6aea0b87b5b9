import { type Command, Option } from "commander";
import { BUILT_IN_CODECS } from "../../runtime/plan/constants.js";

/** Commander quotes what it does not understand, which may be a URL with its password. */
const URL_REST = /:\/\/.*?(?='?$)/gm;

/** Adds the commands that work on a running application's databases. Each loads its code only when it runs. */
export function addOperatorCommands(program: Command): void {
  program.configureOutput({ outputError: (message, write) => write(message.replaceAll(URL_REST, "://…")) });
  const add = (usage: string, description: string): Command =>
    program
      .command(usage)
      .description(description)
      .option("--database-url <url>", "the store (default: that of --config, or else DATABASE_URL)")
      .option("--config <module>", "a module that exports the application's `options`")
      .option("--schema <name>", 'the schema (default: that of --config, or else "onceward")')
      .option("--json", "print JSON");

  add("migrate", "create or upgrade the schema")
    .addOption(new Option("--sql", "print the SQL, and connect to nothing").conflicts("json"))
    .addOption(new Option("--from <version>", "print the SQL that upgrades this version").implies({ sql: true }))
    .action(async (flags) => (await import("./migrate.js")).migrate(flags));

  add("status", "count the records of each scope").action(async (flags) => (await import("./status.js")).status(flags));

  add("purge", "delete the expired records now").action(async (flags) => (await import("./purge.js")).purge(flags));

  add("unknown", "list the @Deduplicated calls whose outcome is unknown")
    .option("--tenant <id>", "only this tenant's")
    .option("--older-than <duration>", "only those that began this long ago, in ISO-8601")
    .action(async (flags) => (await import("./unknown.js")).unknown(flags));

  add("resolve <operation>", "settle an unknown outcome, named by its operation id or that id's first 8 characters")
    .option("--value <json>", "it happened: duplicates get this result")
    .option("--void", "it happened, and the method returns nothing")
    .option("--error <message>", "it failed for good: duplicates get this error")
    .option("--release", "nothing happened: the next call runs the body")
    .option("--attempt <id>", "act only if this is still the unknown attempt")
    .addOption(new Option("--codec <name>", "the policy's codec, in place of --config").choices(BUILT_IN_CODECS))
    .action(async (operation, flags) => (await import("./resolve.js")).resolve(operation, flags));

  add("recover", "list and finish in-doubt transactions, given --config")
    .option("--dry-run", "only list them")
    .option("--policy <name>", "only this policy's")
    .option("--tenant <id>", "only this tenant's")
    .action(async (flags) => (await import("./recover.js")).recover(flags));
}
