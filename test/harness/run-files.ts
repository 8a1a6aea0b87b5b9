import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { relative } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { leftOutIn } from "./versions.js";

const FILE_TIMEOUT_MS = 480_000;

interface Totals {
  passed: number;
  failed: number;
}

/** The Node that runs the files, and the folder that their paths start from. By default both are this process's. */
interface Host {
  readonly node?: string;
  readonly cwd?: string;
}

/** Runs each compiled test file in a process of its own, since one runtime is active per process. */
export async function runFiles(
  files: string[],
  env: NodeJS.ProcessEnv,
  print: (line: string) => void,
  host: Host = {},
): Promise<Totals> {
  if (files.length === 0) {
    print("No test file matches.");
    return { passed: 0, failed: 1 };
  }
  const totals = { passed: 0, failed: 0 };
  const pending = files.values();
  const work = async () => {
    for (const file of pending) {
      const started = performance.now();
      const { passed, failed, output } = await runFile(file, env, host);
      const seconds = ((performance.now() - started) / 1000).toFixed(1);
      print(`${failed ? "FAIL" : "ok  "} ${relative(".build", file)} (${passed} of ${passed + failed}, ${seconds} s)`);
      if (failed) print(output);
      else for (const line of leftOutIn(output)) print(`     ${line}`);
      totals.passed += passed;
      totals.failed += failed;
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), 4) }, work));
  return totals;
}

async function runFile(
  file: string,
  env: NodeJS.ProcessEnv,
  { node = process.execPath, cwd }: Host,
): Promise<Totals & { output: string }> {
  const child = spawn(node, ["--enable-source-maps", "-r", require.resolve("./uvu-guard.js"), file], {
    env,
    cwd,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    timeout: FILE_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (output += chunk));
  const [report, [status, signal]] = await Promise.all([text(child.stdio[3] as Readable), once(child, "exit")]);
  // A process that the test left behind would hold these open.
  await new Promise(setImmediate);
  child.stdout?.destroy();
  child.stderr?.destroy();

  const { declared = 0, passed = 0, faults = 0 } = JSON.parse(report || "{}");
  const isSound = status === 0 && faults === 0 && declared > 0;
  output += `\nExit ${status ?? signal}: ${passed} of ${declared} declared tests passed.`;
  return { passed, failed: Math.max(declared - passed, isSound ? 0 : 1), output };
}
