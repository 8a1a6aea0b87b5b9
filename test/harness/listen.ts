import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** Serves `app` on a free port of loopback. */
export async function listen(app: RequestListener): Promise<{ port: number; close(): Promise<unknown> }> {
  const server = createServer(app).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close().closeAllConnections();
      return once(server, "close");
    },
  };
}
