import { doesNotMatch, deepStrictEqual as equal, ok } from "node:assert/strict";
import { SpanStatusCode } from "@opentelemetry/api";
import { test } from "uvu";
import { freshDatabase } from "../harness/database.js";
import { Worker } from "../harness/worker.js";

const SETTINGS = [
  {},
  { addSqlCommenterCommentToQueries: true },
  { enhancedDatabaseReporting: true },
  { addSqlCommenterCommentToQueries: true, enhancedDatabaseReporting: true, enableTraceContextPropagation: true },
];

for (const instrumentation of SETTINGS) {
  test(`pg's instrumentation, with [${Object.keys(instrumentation)}], gets named spans that show no data`, async () => {
    const url = await freshDatabase();
    const worker = new Worker(require.resolve("./pg-instrumentation-app.js"), { url, instrumentation });
    const { values, spans } = await worker.next("done").finally(() => worker.kill());
    equal(values, [...Array(4).fill("secret-result"), 1, "22012", []]);

    const queries = spans.filter(({ name }) => name.startsWith("pg.query"));
    const names = queries.map(({ name }) => name.replace(/^pg\.query:| test_\w+$/g, ""));
    const own = ["complete", "begin", "claim_joined", "complete_joined, commit", "prepare transaction", "keep-alive"];
    for (const name of own) ok(names.includes(`onceward ${name}`), `${name} is not among ${names.join(" | ")}`);
    ok(names.includes("SELECT"));
    ok(queries.every(({ ended }) => ended));
    const shownRows = queries
      .filter(({ name }) => name.includes(":onceward"))
      .flatMap(({ attributes }) => attributes.rows ?? []);
    equal(new Set(shownRows), new Set(["[]"]));
    equal(
      queries.filter(({ status }) => status.code === SpanStatusCode.ERROR).map(({ status }) => status.message),
      ["division by zero"],
    );
    // A prepared transaction's name has the tenant in base64.
    doesNotMatch(JSON.stringify(spans), new RegExp(`secret|${Buffer.from("secret").toString("base64url")}`));
  });
}

test.run();
