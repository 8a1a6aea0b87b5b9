import { TransactionBoundaryError } from "../../../runtime/errors.js";
import { tokenize } from "./sql-tokens.js";

export interface SavepointCommand {
  readonly action: "savepoint" | "release" | "rollback";
  readonly name: string;
}

const ORDINARY_START = /^\s*(?:select|insert|update|delete|with)\s/i;
const NEEDS_A_CLOSER_LOOK = /;|set_config/i;
const TRANSACTION_CONTROL = new Set(["begin", "start", "commit", "end", "abort", "rollback"]);
const TRANSACTION_SCOPED_SETS = new Set(["local", "transaction", "constraints"]);
const TEXT_SETTINGS = new Set(["client_encoding", "names", "standard_conforming_strings"]);
const NO_COMMANDS: readonly SavepointCommand[] = [];

/** Refuses SQL that would end the transaction or outlive it, and gives the savepoint commands that it holds. */
export function guardSql(sql: string, values: readonly unknown[]): readonly SavepointCommand[] {
  if (ORDINARY_START.test(sql) && !NEEDS_A_CLOSER_LOOK.test(sql)) return NO_COMMANDS;

  const commands: SavepointCommand[] = [];
  let isInFunctionBody = false;
  for (const tokens of tokenize(sql)) {
    if (isInFunctionBody && tokens[0] === "end") {
      isInFunctionBody = false;
      continue;
    }
    isInFunctionBody ||= opensFunctionBody(tokens);
    const command = savepointCommand(tokens);
    if (command) commands.push(command);
    else assertStaysInside(tokens, values);
  }
  return commands;
}

/** `CREATE FUNCTION … BEGIN ATOMIC …; END` is one statement with semicolons in it. */
function opensFunctionBody(tokens: string[]): boolean {
  return (
    tokens[0] === "create" &&
    /^create (?:or replace )?(?:function|procedure) .* begin atomic(?! end$)(?: |$)/s.test(tokens.join(" "))
  );
}

function savepointCommand(tokens: string[]): SavepointCommand | undefined {
  const [action] = tokens;
  if (action !== "savepoint" && action !== "release" && !(action === "rollback" && tokens.includes("to"))) {
    return undefined;
  }
  return { action, name: unquoted(tokens.at(-1)) };
}

function assertStaysInside(tokens: string[], values: readonly unknown[]): void {
  const [first = "", second = ""] = tokens;
  if (TRANSACTION_CONTROL.has(first) || (first === "prepare" && second === "transaction")) {
    throw new TransactionBoundaryError(
      `${first.toUpperCase()} is refused: the annotation begins and ends this transaction. Throw to roll it back, ` +
        'or call a method whose policy has nesting: "savepoint".',
    );
  }
  const isLocal = TRANSACTION_SCOPED_SETS.has(second) && tokens[2] !== ".";
  if ((first === "set" && !isLocal) || first === "reset" || first === "discard") {
    throw new TransactionBoundaryError(
      `${first.toUpperCase()} is refused: it would outlive the transaction on a pooled connection. Use SET LOCAL.`,
    );
  }
  if (first === "set" && TEXT_SETTINGS.has(unquoted(tokens[2]))) {
    throw new TransactionBoundaryError(
      `SET LOCAL ${unquoted(tokens[2])} is refused: it would change how the statements and results after it are read.`,
    );
  }
  if (first === "deallocate" && tokens.at(-1) === "all") {
    throw new TransactionBoundaryError(
      "DEALLOCATE ALL is refused: it would drop statements that others have prepared.",
    );
  }
  for (const [index, token] of tokens.entries()) {
    if (
      unquoted(token) === "set_config" &&
      tokens[index + 1] === "(" &&
      !isTrue(lastArgument(tokens, index + 2), values)
    ) {
      throw new TransactionBoundaryError(
        "set_config is refused unless its last argument is true: it would outlive the transaction on a pooled connection.",
      );
    }
  }
}

function lastArgument(tokens: string[], from: number): string {
  let start = from;
  let end = from;
  for (let depth = 1; end < tokens.length; end++) {
    if (tokens[end] === "(") depth++;
    else if (tokens[end] === ")" && --depth === 0) break;
    else if (tokens[end] === "," && depth === 1) start = end + 1;
  }
  return tokens.slice(start, end).join("");
}

function isTrue(argument: string, values: readonly unknown[]): boolean {
  const match = /^(?:is_local(?:=>|:=))?(?:true|\$(\d+))(?:::bool(?:ean)?)?$/.exec(argument);
  return match !== null && (match[1] === undefined || String(values[Number(match[1]) - 1]) === "true");
}

function unquoted(name = ""): string {
  return name.startsWith('"') ? name.slice(1, -1) : name;
}
