import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { json, onceward, refusal } from "../../test/cli/command.js";
import { eventually } from "../../test/harness/expect.js";
import { Project } from "../../test/harness/project.js";
import { freshUrls, holders, publishedInBoth } from "../../test/two-phase/databases.js";
import { AFTER_DECISION, BEFORE_DECISION, killAt } from "../../test/two-phase/steps.js";
import { BOTH, NEITHER, type Urls } from "../../test/two-phase/transfers.js";

let urls: Urls;
let project: Project;

const configured = (...args: string[]) => [...args, "--config", project.path("options.mjs")];
const recover = (...args: string[]) => json(undefined, ...configured("recover", ...args));

test.before(async () => {
  urls = await freshUrls();
  // As an application's would, the module loads annotated classes.
  project = new Project({
    "options.mjs": `import { postgres } from "onceward/postgres";
      import "${pathToFileURL(require.resolve("../../test/two-phase/transfers.js"))}";
      const [source, destination, coordinator, store] = ${JSON.stringify(Object.values(urls))}
        .map((connectionString) => postgres({ connectionString }));
      const policy = { coordinator, participants: { source, destination } };
      export const options = { store, resourceTransactions: { default: policy }, tenant: () => undefined };`,
    "refusing.mjs": `import { options } from "./options.mjs";
      options.resourceTransactions.default.authorize = () => false;
      export { options };`,
  });
});

test("migrate sets up the coordinator and the participants too", async () => {
  assert.match(await refusal(undefined, ...configured("recover")), "onceward migrate");
  await json(undefined, ...configured("migrate"));
  const run = await onceward(undefined, ...configured("recover"));
  assert.equal(run, { status: 0, stdout: "No transactions in doubt.\n", stderr: "" });
});

test("a dry run only lists a decided transaction, and recover commits it", async () => {
  const { id, key } = await killAt(urls, AFTER_DECISION, { tenant: "acme" });
  const participants = ["source", "destination"];
  const row = { policy: "default", transactionId: id, tenant: "acme", state: "committed", participants, error: null };
  assert.equal(await recover("--dry-run"), [{ ...row, isFinished: false }]);
  assert.equal(await recover("--tenant", "other"), []);
  await json(undefined, ...configured("status"));
  assert.equal(await holders(urls), participants);

  assert.equal(await recover(), [{ ...row, isFinished: true }]);
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("an undecided transaction is aborted once its timeout has passed", async () => {
  const { id, key } = await killAt(urls, BEFORE_DECISION, { isBrief: true });
  const row = await eventually(async () =>
    (await recover()).find((each) => each.transactionId === id && each.isFinished),
  );
  assert.is(row.state, "aborted");
  assert.equal([await holders(urls, id), await publishedInBoth(urls, key)], [[], NEITHER]);
});

test("a tenant whose id is listed as a hash is recovered by name", async () => {
  const tenant = "long".repeat(30);
  const { id, key } = await killAt(urls, AFTER_DECISION, { tenant });
  assert.match((await recover()).find((row) => row.transactionId === id).error, "--tenant");
  assert.is((await recover("--tenant", tenant))[0].isFinished, true);
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("one whose owner may still decide is left, and the exit code says so", async () => {
  const { id } = await killAt(urls, BEFORE_DECISION);
  const { status, stdout } = await onceward(undefined, ...configured("recover"));
  assert.is(status, 1);
  assert.match(stdout, new RegExp(`^${id} +default +- +source, destination +in-doubt +no$`, "m"));
});

test("it needs the policy, and asks `authorize`", async () => {
  assert.match(await refusal(urls.store, "recover"), "--config must give a policy");
  assert.match(await refusal(undefined, ...configured("recover", "--policy", "other")), 'the policy "other"');
  assert.match(await refusal(undefined, "recover", "--config", project.path("refusing.mjs")), "`authorize`");
});

test.run();
