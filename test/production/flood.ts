/** Makes all its calls at once, while one slow call lives by its heartbeat. */
import { configure } from "onceward";
import { postgres } from "onceward/postgres";
import { query } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { parent } from "../harness/worker.js";
import { heldBody } from "../records/calls.js";
import { Load } from "./load.js";

async function flood() {
  const { settings, send, detach } = parent();
  const tally: Record<string, number> = {};
  const count = (name: string) => (tally[name] = (tally[name] ?? 0) + 1);
  const runtime = await configure({
    // On a busy machine, making the calls can alone take longer than the default wait.
    store: postgres({ connectionString: settings.url, connectionTimeoutMillis: 120_000 }),
    listeners: [({ type, reason }) => type === "failed" && count(String(reason))],
  });

  const held = heldBody();
  const slow = runtime.execute({ scope: "slow", key: 1, lease: "PT0.3S" }, held.body);
  await held.started;
  const [{ id: slowId }] = await query(settings.url, "select id from onceward.records");

  const load = new Load();
  const call = (_, id: number) =>
    load[settings.method](id).then(
      (result) => count(result === id ? "answered" : "wrong"),
      (error) => count(error.code),
    );
  let isOver = false;
  const calls = Promise.all(Array.from({ length: settings.calls }, call)).then(() => (isOver = true));
  // Only a heartbeat that was sent after all of them can move the lease's end this far.
  const isRenewed = "select from onceward.records where id = $1 and expires_at > $2";
  const renewedEnd = new Date(Date.now() + 300);
  await eventually(async () => (await query(settings.url, isRenewed, [slowId, renewedEnd])).length > 0);
  const didHeartbeatPass = !isOver;
  await calls;
  held.finish();
  await slow;
  await runtime.close();
  await send("done", { tally, runs: load.runs, didHeartbeatPass });
  detach();
}

void flood();
