import fastify, { type FastifyRequest } from "fastify";
import { idempotent } from "onceward/fastify";
import { type Framework, KEY_HEADER } from "./route.js";

export const start: Framework = async (route) => {
  const handler = (request: FastifyRequest): Promise<unknown> => route.handle(request.body);
  const app = fastify()
    .post("/bare", handler)
    .post("/onceward", { preHandler: idempotent({ scope: "orders" }) }, handler)
    .post("/hand-written", async (request, reply) => {
      const { headers, text } = await route.handleOnce(request.headers[KEY_HEADER], request.body);
      reply.headers(headers);
      return text;
    });
  await app.listen({ port: 0, host: "127.0.0.1" });
  return app.server;
};
