import { Connection, type Pool, type PoolClient } from "pg";
import { ignore } from "../../../runtime/support/deferred.js";
import { backgroundTimer } from "../../../runtime/support/time.js";
import { PATIENCE_MS } from "./session.js";

/** What pg's types leave out of its connection and client. */
interface CancellingConnection extends Connection {
  connect(portOrPath: number | string, host?: string): void;
  cancel(processId: number, secretKey: number): void;
}

/** Sends PostgreSQL's cancel request, over a connection of its own. The only reply is the end of that connection. */
export function cancelStatement(client: PoolClient, pool: Pool): Promise<void> {
  const { host, port, processID, secretKey } = client as PoolClient & { processID: number; secretKey: number };
  const connection = new Connection({ stream: pool.options.stream }) as CancellingConnection;
  connection.on("error", ignore).once("connect", () => connection.cancel(processID, secretKey));
  if (host.startsWith("/")) connection.connect(`${host}/.s.PGSQL.${port}`);
  else connection.connect(port, host);
  const timer = backgroundTimer(PATIENCE_MS, () => connection.stream.destroy());
  return new Promise<void>((resolve) => connection.once("end", resolve)).finally(() => timer.close());
}
