import { match } from "node:assert/strict";
import { ConfigurationError, configure } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";

test("a database that reads a backslash in any string as an escape is refused", async () => {
  const connectionString = await freshDatabase();
  const name = new URL(connectionString).pathname.slice(1);
  // From elsewhere, or a pooler would keep a connection that has the old setting.
  await query(process.env.TEST_CLUSTER_URL as string, `alter database "${name}" set standard_conforming_strings = off`);
  const { message } = await rejection(configure({ store: postgres({ connectionString }) }), ConfigurationError);
  match(message, /standard_conforming_strings/);
});

test.run();
