import { fork } from "node:child_process";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type Contender, sampleResult } from "../../harness/contender.js";
import { KEY_HEADER, REPLAYED_HEADER } from "./route.js";

/** Requests go out on raw sockets: Node's own client would take more of the two cores than the servers do. */
export const client: Contender = async (setup, work) => {
  const [port] = await once(fork(require.resolve("./server.js"), [JSON.stringify(setup)]), "message");
  const body = Buffer.from(JSON.stringify(sampleResult(setup.bytes)));
  const head = `POST /${setup.protection} HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n`;
  const idle: Socket[] = [];

  return async (key) => {
    const socket = idle.pop() ?? connect({ port, host: "127.0.0.1", noDelay: true });
    socket.cork();
    socket.write(`${head}${KEY_HEADER}: ${key}\r\n\r\n`);
    socket.write(body);
    socket.uncork();
    const answer = await readHead(socket);
    idle.push(socket);
    if (!answer.startsWith("http/1.1 20")) throw new Error(answer);
    // The handler ran in the server, so its run is counted from here.
    if (!answer.includes(REPLAYED_HEADER)) await work();
  };
};

/** Waits for a whole response, and gives its head in lower case. */
function readHead(socket: Socket): Promise<string> {
  return new Promise((resolve) => {
    let head: string | undefined;
    let missing = 0;
    socket.on("data", (chunk: Buffer) => {
      if (head === undefined) {
        head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n") + 4).toLowerCase();
        missing = head.length + Number(/content-length: (\d+)/.exec(head)?.[1]);
      }
      missing -= chunk.length;
      if (Number.isNaN(missing)) throw new Error(`A response has no length: ${head}`);
      if (missing > 0) return;
      socket.removeAllListeners("data");
      resolve(head);
    });
  });
}
