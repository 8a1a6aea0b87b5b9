import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { freshDatabase } from "../harness/database.js";
import { ROOT } from "../harness/paths.js";
import { Project } from "../harness/project.js";

const app = (name: string) => `
import { Kysely, sql } from "kysely";
import { configure, JdbcTransaction, managedConnection, TransactionBoundaryError } from "onceward";
import { postgres } from "onceward/postgres";

interface Shop { items: { name: string } }
const connections = managedConnection<Shop>();

class ${name} {
  @JdbcTransaction()
  async stock(): Promise<unknown[]> {
    const db: Kysely<Shop> = connections.get();
    await sql\`create temp table items (name text) on commit drop\`.execute(db);
    await db.insertInto("items").values({ name: "pen" }).execute();
    const streamed = [];
    for await (const { name } of db.selectFrom("items").selectAll().stream()) streamed.push(name);
    const refusal = await db.transaction().execute(async () => {}).catch((error) => error);
    return [db instanceof Kysely, streamed, refusal instanceof TransactionBoundaryError];
  }
}

void configure({ store: postgres({ connectionString: process.argv[2] }) }).then(async (runtime) => {
  const pooled: Kysely<Shop> = connections.getOrPool();
  const { rows } = await sql\`select 1 as one\`.execute(pooled);
  for await (const row of pooled.selectNoFrom(sql\`2\`.as("two")).stream()) rows.push(row);
  console.log(JSON.stringify([...(await new ${name}().stock()), pooled instanceof Kysely, rows]));
  await runtime.close();
});
`;

for (const [version, kysely] of Object.entries({ "0.28": "kysely", "0.29": "kysely-next" })) {
  test(`the Kysely that is handed out is the application's own, on ${version}, from ESM and CommonJS`, async () => {
    const project = new Project({ "src/app.mts": app("Esm"), "src/app.cts": app("CommonJs") }, { kysely });
    // Through a link, the package would find the checkout's Kysely and not the application's.
    rmSync(project.path("node_modules/onceward"));
    for (const name of ["package.json", "transformer.js", "dist"]) {
      cpSync(join(ROOT, name), project.path(`node_modules/onceward/${name}`), { recursive: true });
    }
    assert.equal(await project.tspc(), { status: 0, output: "" });
    const url = await freshDatabase();
    for (const file of ["out/app.mjs", "out/app.cjs"]) {
      assert.equal(await project.node(file, url), {
        status: 0,
        output: '[true,["pen"],true,true,[{"one":1},{"two":2}]]\n',
      });
    }
  });
}

test.run();
