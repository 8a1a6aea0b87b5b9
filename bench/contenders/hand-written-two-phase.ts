import type { Contender } from "../harness/contender.js";
import { pool } from "./pool.js";

const WRITE = "insert into resource values ($1, $2) on conflict (key) do update set value = excluded.value";

/** BEGIN, write and PREPARE on each participant; the decision; COMMIT PREPARED on each. It has no recovery. */
export const transfer: Contender = async ({ url, participantUrls = [] }, work) => {
  const coordinator = pool(url);
  const participants = participantUrls.map((each) => pool(each));
  await coordinator.query("create table decision (id text primary key, is_committed boolean not null)");
  for (const each of participants)
    await each.query("create table resource (key text primary key, value text not null)");

  return async (id) => {
    const clients = [];
    for (const [index, participant] of participants.entries()) {
      const client = await participant.connect();
      clients.push(client);
      await client.query("begin");
      await client.query({ name: "write", text: WRITE, values: [id, "dispatched"] });
      await client.query(`prepare transaction '${id}:${index}'`);
    }
    const result = await work();
    await coordinator.query({ name: "decide", text: "insert into decision values ($1, true)", values: [id] });
    for (const [index, client] of clients.entries()) {
      await client.query(`commit prepared '${id}:${index}'`);
      client.release();
    }
    return result;
  };
};
