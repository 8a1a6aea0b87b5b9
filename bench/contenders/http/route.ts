import { hash } from "node:crypto";
import type { Server } from "node:http";
import { configure } from "onceward";
import { postgres } from "onceward/postgres";
import { type Result, type Setup, sampleResult } from "../../harness/contender.js";
import { handWritten } from "../hand-written.js";

export const PROTECTIONS = ["bare", "onceward", "hand-written"] as const;

export type Protection = (typeof PROTECTIONS)[number];

export const KEY_HEADER = "idempotency-key";
export const REPLAYED_HEADER = "idempotent-replayed";

/** The parts of the one route that is timed. Each server has it at /bare, /onceward and /hand-written. */
export interface Route {
  handle(body: unknown): Promise<Result>;
  /** Like the middleware, it refuses another body under the same key. */
  handleOnce(key: unknown, body: unknown): Promise<{ headers: Record<string, string>; text: string }>;
}

export type Framework = (route: Route) => Promise<Server>;

/** Sets up only the protection that this process is timed with. */
export async function createRoute({ url, bytes }: Setup, protection: Protection): Promise<Route> {
  if (protection === "onceward") {
    await configure({ store: postgres({ connectionString: url }), http: { caller: () => "user-1" } });
  }
  const once = await handWritten(url);
  const result = sampleResult(bytes);
  const handle = async (): Promise<Result> => result;
  return {
    handle,
    async handleOnce(key, body) {
      const headers: Record<string, string> = { "content-type": "application/json", [REPLAYED_HEADER]: "true" };
      const text = await once(`user-1:${key}`, hash("sha256", JSON.stringify(body)), async () => {
        delete headers[REPLAYED_HEADER];
        return JSON.stringify(await handle());
      });
      return { headers, text };
    },
  };
}
