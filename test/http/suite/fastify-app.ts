import { createReadStream } from "node:fs";
import compress from "@fastify/compress";
import cors from "@fastify/cors";
import multipart from "@fastify/multipart";
import type { Reply } from "./app.js";

export async function addFastifyPlugins(app) {
  await app.register(cors, { origin: true });
  await app.register(compress);
  await app.register(multipart);
  app.addContentTypeParser("application/octet-stream", (_request, _payload, done) => done(null));
  app.addHook("onRequest", async (request, reply) => {
    if (request.headers["x-trace"]) reply.header("x-served", request.headers["x-trace"]);
  });
}

/** Gives what the handler returns. */
export function prepareFastifyReply(reply, { status = 201, headers = {}, json, bytes, stream, file }: Reply) {
  reply.code(status).headers(headers);
  return json ?? bytes ?? stream ?? (file && createReadStream(file));
}

export async function uploadedToFastify(request) {
  return String(await (await request.file()).toBuffer());
}
