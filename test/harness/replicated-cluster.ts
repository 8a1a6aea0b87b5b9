import { Cluster } from "./cluster.js";
import { query } from "./database.js";
import { eventually } from "./expect.js";
import { FaultProxy } from "./proxy.js";

// A crash of the server alone keeps what was written without fsync.
const SETTINGS = { fsync: "off", wal_retrieve_retry_interval: "100ms" };

/** A primary whose commits wait for a streaming standby. */
export class ReplicatedCluster {
  private constructor(
    public primary: Cluster,
    /** Between `promote` and `rejoin`, this is the old primary, and is down. */
    public standby: Cluster,
    /** Where clients connect. It leads to the first primary until it is moved. */
    readonly address: FaultProxy,
    private readonly link: FaultProxy,
  ) {}

  static async start(settings: Record<string, string> = {}): Promise<ReplicatedCluster> {
    const options = { settings: { ...SETTINGS, ...settings } };
    const primary = await Cluster.start(options);
    const [address, link] = await Promise.all([FaultProxy.start(primary.url), FaultProxy.start(primary.url)]);
    const cluster = new ReplicatedCluster(primary, await Cluster.startStandby(link.url, options), address, link);
    await cluster.#requireStandby();
    return cluster;
  }

  /** From now on each commit waits, and the standby learns nothing of it. */
  cutLink(): void {
    this.link.refuse();
  }

  async restoreLink(): Promise<void> {
    this.link.restore();
    await eventually(async () => {
      const [replica] = await query(this.primary.url, "select sync_state from pg_stat_replication");
      return replica.sync_state === "sync";
    });
  }

  /** Crashes the primary, and puts the standby in its place, with no standby of its own. The address stays. */
  async promote(): Promise<void> {
    await this.primary.crash();
    await query(this.standby.url, "select pg_promote()");
    [this.primary, this.standby] = [this.standby, this.primary];
  }

  /** Brings the old primary back, on its port, as the synchronous standby of the new one. */
  async rejoin(): Promise<void> {
    this.link.moveTo(this.primary.url);
    this.link.restore();
    await this.standby.follow(this.link.url);
    await this.#requireStandby();
  }

  /** Ends each wait for the standby as an operator might, and gives the `application_name` of those sessions. */
  async cancelWaits(): Promise<string[]> {
    const text = "select application_name, pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'";
    return (await query(this.primary.url, text)).map(({ application_name }) => application_name);
  }

  async remove(): Promise<void> {
    await Promise.all([this.address.close(), this.link.close(), this.primary.remove(), this.standby.remove()]);
  }

  /** Only after the backup, or the standby would inherit the setting, and wait for ever once it is promoted. */
  async #requireStandby(): Promise<void> {
    await query(this.primary.url, "alter system set synchronous_standby_names = '*'");
    await query(this.primary.url, "select pg_reload_conf()");
    await this.restoreLink();
    // Commits wait only once the checkpointer has read the setting, which it does before its next checkpoint.
    await query(this.primary.url, "checkpoint");
  }
}
