/** Makes all its calls at once, each with a large result that the caller drops. */
import { setTimeout as sleep } from "node:timers/promises";
import { configure, Idempotent, OncewardError } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../harness/worker.js";

const { settings, send, detach } = parent();
const { url, calls, bytes, waitMs, inside } = settings;

const tally: Record<string, number> = {};
let runs = 0;

async function render(id: number): Promise<string> {
  runs++;
  if (waitMs) await sleep(waitMs);
  // One letter, which the server compresses, so that the disk is spared.
  return String(id).padEnd(bytes, "x");
}

function count(name: string): void {
  tally[name] = (tally[name] ?? 0) + 1;
}

const nameOf = (error) => (error instanceof OncewardError ? error.code : `unexpected ${error}`);

async function callAll(call: (id: number) => Promise<string>): Promise<void> {
  const drop = (_, id: number) =>
    call(id).then(
      (result) => count(result.length === bytes ? "answered" : "unexpected result"),
      (error) => count(nameOf(error)),
    );
  await Promise.all(Array.from({ length: calls }, drop));
}

class LargeResults {
  @Idempotent({ key: "#id", codec: "json", scope: "large" })
  async autonomous(id: number): Promise<string> {
    return await render(id);
  }

  @Idempotent({ key: "#id", codec: "json", scope: "large-joined", completion: "join-transaction" })
  async joined(id: number): Promise<string> {
    return await render(id);
  }

  @Idempotent({ key: "#_id", scope: "outer" })
  async outer(_id: number): Promise<void> {
    await callAll((id) => this.autonomous(id));
  }
}

async function main(): Promise<void> {
  const runtime = await configure({ store: postgres({ connectionString: url }) });
  const results = new LargeResults();
  const surroundings = {
    nothing: () => callAll((id) => results.autonomous(id)),
    duplicates: () => callAll(() => results.autonomous(0)),
    replays: () => results.autonomous(0).then(() => callAll(() => results.autonomous(0))),
    call: () => results.outer(1),
    transaction: () => runtime.transaction("default", () => callAll((id) => results.joined(id))),
  };
  const ending = await surroundings[inside]().then(() => "resolved", nameOf);
  await runtime.close();
  await send("done", { tally, runs, ending });
  detach();
}

void main();
