import { createReadStream } from "node:fs";
import type { Reply } from "./app.js";

export async function addFastifyPlugins(app) {
  // Nest 10 brings its own Fastify 4, which refuses the plugins of Fastify 5.
  const plugin = (name) => require(app.version.startsWith("4.") ? `fastify-4-${name}` : `@fastify/${name}`);
  await app.register(plugin("cors"), { origin: true });
  await app.register(plugin("compress"));
  await app.register(plugin("multipart"));
  app.addContentTypeParser("application/octet-stream", (_request, _payload, done) => done(null));
  // Older releases match a media type by its case.
  app.addContentTypeParser(/^Application\/JSON/, { parseAs: "string" }, app.getDefaultJsonParser("error", "error"));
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
