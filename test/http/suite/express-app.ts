import { pipeline } from "node:stream/promises";
import compression from "compression";
import cors from "cors";
import type { Reply } from "./app.js";

export const expressMiddleware = [
  cors({ origin: true }),
  compression(),
  (request, response, next) => {
    if (request.headers["x-trace"]) response.set("X-Served", request.headers["x-trace"]);
    next();
  },
];

export async function sendWithExpress(response, { status = 201, headers = {}, json, bytes, stream, file }: Reply) {
  response.status(status).set(headers);
  if (json) response.json(json);
  else if (stream) await pipeline(stream, response);
  else if (file) response.sendFile(file, { dotfiles: "allow" });
  else response.send(bytes);
}
