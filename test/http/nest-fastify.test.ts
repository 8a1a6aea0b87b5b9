import { NestFactory } from "@nestjs/core";
import { FastifyAdapter } from "@nestjs/platform-fastify";
import { PARSER_LIMIT, type StartApp } from "./suite/app.js";
import { runBehaviourSuite } from "./suite/behaviour.js";
import { addFastifyPlugins, uploadedToFastify } from "./suite/fastify-app.js";
import { logger, nestModule, nestTests } from "./suite/nest-app.js";

const start: StartApp = async (script) => {
  const adapter = new FastifyAdapter({ bodyLimit: PARSER_LIMIT });
  await addFastifyPlugins(adapter.getInstance());
  const module = nestModule(script, { uploadInterceptors: [], uploaded: uploadedToFastify });
  const app = await NestFactory.create(module, adapter, { logger });
  return { server: await app.listen(0, "127.0.0.1"), close: () => app.close() };
};

runBehaviourSuite("NestJS on Fastify", start, nestTests);
