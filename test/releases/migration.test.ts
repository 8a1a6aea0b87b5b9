import { strictEqual as is, match } from "node:assert/strict";
import { test } from "uvu";
import { ROOT } from "../harness/paths.js";
import { Project } from "../harness/project.js";
import { releasedBuild } from "../harness/released.js";

/** What `migrate --sql` prints below its opening comment, which names the versions. */
async function statements(build: string, flags: string[]): Promise<string> {
  const { status, output } = await new Project({}, { onceward: build }).onceward("migrate", "--sql", ...flags);
  is(status, 0, output);
  return output.replace(/^--.*\n/, "");
}

for (const [schema, flags] of Object.entries({ onceward: [], "My-App": ["--schema", "My-App"] })) {
  test(`the migrations of the schema ${schema} begin with the released one, to the letter`, async () => {
    const released = await statements(await releasedBuild(), flags);
    match(released, new RegExp(`create table "?${schema}"?\\.records`));
    is((await statements(ROOT, flags)).slice(0, released.length), released);
  });
}

test.run();
