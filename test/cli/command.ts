import { execFile } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../harness/paths.js";

export interface Run {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs the built command, with `url` as DATABASE_URL. */
export function onceward(url: string | undefined, ...args: string[]): Promise<Run> {
  const env = { ...process.env, DATABASE_URL: url };
  return new Promise((resolve) =>
    execFile(process.execPath, [join(ROOT, "dist/cli/main.js"), ...args], { env }, (error, stdout, stderr) =>
      resolve({ status: error ? Number(error.code) : 0, stdout, stderr }),
    ),
  );
}

/** What the command prints under `--json`. */
export async function json(url: string | undefined, ...args: string[]): Promise<any> {
  const { stdout, stderr } = await onceward(url, ...args, "--json");
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** The message of a command that must refuse to run. */
export async function refusal(url: string | undefined, ...args: string[]): Promise<string> {
  const run = await onceward(url, ...args);
  if (run.status !== 2 || run.stdout) throw new Error(`Not refused: ${JSON.stringify(run)}`);
  return run.stderr;
}
