import { digest } from "../../../runtime/support/digest.js";
import type { Server } from "./server.js";

/**
 * Survives restarts and failovers. The name is part of it because databases made from one template share their
 * installation, and a coordinator that took another's branches for its own would abort committed ones.
 */
export async function lastingId(server: Server, quotedSchema: string): Promise<string> {
  const { rows } = await server.execute({ text: `select id, current_database() from ${quotedSchema}.installation` });
  return digest(String(rows[0]));
}
