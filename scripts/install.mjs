// Lets `npm start`, `npm test` and `npm run bench` run on a fresh clone. Plain JavaScript: no compiler is there yet.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

for (const folder of [".", ...process.argv.slice(2)]) {
  if (!existsSync(join(folder, "node_modules", ".package-lock.json"))) {
    const command = existsSync(join(folder, "package-lock.json")) ? "ci" : "install";
    execSync(`npm ${command} --include=dev --loglevel=error`, { cwd: folder, stdio: "inherit" });
  }
}
