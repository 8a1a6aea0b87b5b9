import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "./database.js";
import { eventually } from "./expect.js";
import { ReplicatedCluster } from "./replicated-cluster.js";

let cluster: ReplicatedCluster;

const write = (name: string) => query(cluster.address.url, "insert into notes values ($1)", [name]);
const names = async () =>
  (await query(cluster.address.url, "select name from notes order by 1")).map(({ name }) => name);

test.before(async () => {
  cluster = await ReplicatedCluster.start();
  await query(cluster.address.url, "create table notes (name text)");
});
test.after(() => cluster.remove());

for (const round of ["first", "second"]) {
  test(`the ${round} failover keeps what the standby confirmed, and loses a commit whose wait was cancelled`, async () => {
    await query(cluster.address.url, "delete from notes");
    await write("confirmed");
    cluster.cutLink();
    const written = write("unconfirmed");
    await eventually(async () => (await cluster.cancelWaits()).includes(""));
    await written;
    assert.equal(await names(), ["confirmed", "unconfirmed"]);

    await cluster.promote();
    await cluster.rejoin();
    assert.equal(await query(cluster.address.url, "select pg_is_in_recovery()"), [{ pg_is_in_recovery: true }]);
    cluster.address.moveTo(cluster.primary.url);
    assert.equal(await names(), ["confirmed"]);
  });
}

test.run();
