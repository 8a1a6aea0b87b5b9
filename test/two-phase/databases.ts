import { Cluster } from "../harness/cluster.js";
import { freshDatabase, query } from "../harness/database.js";
import { FaultProxy } from "../harness/proxy.js";
import type { Role, Urls } from "./transfers.js";

/** Four databases, by default on the shared cluster. */
export async function freshUrls(clusterUrl?: string): Promise<Urls> {
  const [source, destination, coordinator, store] = await Promise.all(
    [1, 2, 3, 4].map(() => freshDatabase(clusterUrl)),
  );
  return { source, destination, coordinator, store };
}

/** A cluster for each participant and one for the coordinator. The store is on the shared one. */
export async function separateClusters() {
  // A crash of the server alone keeps what was written without fsync, but loses each commit that did not wait.
  const settings = { fsync: "off", synchronous_commit: "off", wal_writer_delay: "10s" };
  const all = await Promise.all([1, 2, 3].map(() => Cluster.start({ settings })));
  const [source, destination, coordinator] = all;
  const store = await freshDatabase();
  return {
    source,
    destination,
    coordinator,
    urls: { source: source.url, destination: destination.url, coordinator: coordinator.url, store },
    remove: async () => void (await Promise.all(all.map((cluster) => cluster.remove()))),
  };
}

/** Puts a proxy in front of each place that is a URL. */
export async function behindProxies(direct: Urls) {
  const urls = { ...direct };
  const proxies = {} as Record<Role, FaultProxy>;
  for (const [role, url] of Object.entries(direct).filter(([, place]) => URL.canParse(place))) {
    proxies[role] = await FaultProxy.start(url);
    urls[role] = proxies[role].url;
  }
  const close = async () => void (await Promise.all(Object.values(proxies).map((proxy) => proxy.close())));
  return { ...proxies, urls, close };
}

export type Proxies = Awaited<ReturnType<typeof behindProxies>>;

export async function preparedIn(url: string): Promise<string[]> {
  const rows = await query(url, "select gid from pg_prepared_xacts where database = current_database()");
  return rows.map(({ gid }) => gid);
}

/** The participants that hold a transaction prepared: the one with `id`, or any. */
export async function holders(urls: Urls, id = ""): Promise<string[]> {
  const found: string[] = [];
  for (const role of ["source", "destination"]) {
    if ((await preparedIn(urls[role])).some((name) => name.includes(id))) found.push(role);
  }
  return found;
}

export async function nonePrepared(urls: Urls): Promise<boolean> {
  return (await holders(urls)).length === 0;
}

/** What a reader that takes no lock sees. */
export async function published(url: string, key: string): Promise<string | undefined> {
  return (await query(url, "select value from onceward.resources where key = $1", [key]))[0]?.value;
}

export function publishedInBoth(urls: Urls, key: string): Promise<(string | undefined)[]> {
  return Promise.all([published(urls.source, key), published(urls.destination, key)]);
}

export async function hasLockWait(url: string): Promise<boolean> {
  const waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
  return (await query(url, waiting)).length > 0;
}
