import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "./paths.js";

const RELEASED_COMMIT = "e535d8f";

/** Inside the checkout, so that the build finds the checkout's node_modules. */
const CACHE = join(ROOT, ".tools", `released-${RELEASED_COMMIT}`);

const run = promisify(execFile);

/** The package folder of the released build, which is made from the history on first use. */
export async function releasedBuild(): Promise<string> {
  if (existsSync(CACHE)) return CACHE;
  mkdirSync(join(ROOT, ".tools"), { recursive: true });
  const draft = mkdtempSync(`${CACHE}-draft-`);
  try {
    await unpack(draft);
    // Its types were checked when it was released. Newer typings of its dependencies must not fail it now.
    await run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), "--noCheck"], { cwd: draft });
    renameSync(draft, CACHE);
  } catch (error) {
    // Of two processes that build at once, the second cannot rename, and takes the first one's whole build.
    if (!existsSync(CACHE)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return CACHE;
}

async function unpack(folder: string): Promise<void> {
  const archive = join(folder, "source.tar");
  await run("git", ["archive", "--output", archive, RELEASED_COMMIT], { cwd: ROOT }).catch((cause) => {
    throw new Error(
      `The released commit ${RELEASED_COMMIT} could not be read from this checkout's history. ` +
        "Use a git clone, and run `git fetch --unshallow` if it is shallow.",
      { cause },
    );
  });
  await run("tar", ["-xf", archive], { cwd: folder });
  rmSync(archive);
}
