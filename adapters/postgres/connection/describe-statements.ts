import type { Statement } from "../sql/statements.js";

/** What instrumentation shows of a round trip. */
export interface Description {
  /** From a small set, as a span's name must be: "onceward begin, claim_joined". */
  readonly name: string;
  readonly text: string;
}

/** It holds the tenant. All other data is sent apart from the text. */
const PREPARED_NAME = /'onceward:[^']*'/;
const SETTING = /^(?:set |select set_config\()/;
const COMMAND = /prepare transaction|\w+ prepared|\w+/;
/** Only the schema's name is ever quoted. */
const OWN_OBJECT = /"\.(\w+)(\()?/;

export function describeStatements(statements: readonly Statement[]): Description {
  const texts = statements.map(({ text }) => text.trimStart().replace(PREPARED_NAME, "?"));
  const main = texts.filter((text) => !SETTING.test(text));
  const operations = (main.length > 0 ? main : texts).map(operationOf);
  return { name: `onceward ${operations.join(", ") || "keep-alive"}`, text: texts.join("; ") };
}

/** The function that a statement calls, or else its command and table. */
function operationOf(text: string): string {
  const [, object, opensCall] = OWN_OBJECT.exec(text) ?? [];
  const command = COMMAND.exec(text)?.[0] ?? "";
  if (!object) return command;
  return opensCall ? object : `${command} ${object}`;
}
