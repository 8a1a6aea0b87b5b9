import { type Client, type Pool, type PoolConfig, Query } from "pg";
import { ConfigurationError } from "../../../runtime/errors.js";

const USE_PG = "Give postgres() a connectionString, or a Pool of the pg package with its own Client.";

/** What makes a pool's connections. Each copy of pg has its own, with its own `defaults`. */
export function clientClassOf(pool: Pool): PoolConfig["Client"] {
  return Reflect.get(pool, "Client");
}

/** The runtime writes to the protocol connection of pg's JavaScript client, which look-alikes lack or have altered. */
export function assertSupportedClient(pool: Pool): void {
  const fault = faultOf(clientClassOf(pool), pool.options);
  if (fault) throw new ConfigurationError([fault]);
}

function faultOf(clientClass: PoolConfig["Client"], { pipeline }: PoolConfig): string | undefined {
  if (typeof clientClass !== "function") return "`Client` must be pg's Client, or a class that extends it.";
  const sample = sampleOf(clientClass);
  if (sample && "native" in sample) return `pg-native is not supported. ${USE_PG} Leave NODE_PG_FORCE_NATIVE unset.`;
  if (sample && "neonConfig" in sample)
    return `@neondatabase/serverless is not supported, but Neon serves pg. ${USE_PG}`;
  if (sample && typeof sample.connection?.parse !== "function") {
    return `The client class ${clientClass.name || "of this pool"} is not built on pg's Client. ${USE_PG}`;
  }
  // In that mode a client turns away any query object that is not of its own copy's class.
  if (pipeline && Reflect.get(clientClass, "Query") !== Query) {
    return "`pipeline` is not supported with another copy of pg than Onceward's. Install one copy, or turn it off.";
  }
  return undefined;
}

/** Made with no options, which could have effects or be faulty. A subclass that needs some is taken on trust. */
function sampleOf(clientClass: new (options: object) => object): Partial<Client> | undefined {
  try {
    return new clientClass({});
  } catch {
    return undefined;
  }
}
