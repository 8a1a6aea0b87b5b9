import { Pool } from "pg";
import { MAX_CONNECTIONS } from "../harness/contender.js";

export function pool(connectionString: string, max = MAX_CONNECTIONS): Pool {
  return new Pool({ connectionString, max }).on("error", () => {});
}
