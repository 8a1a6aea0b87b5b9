import { NestFactory } from "@nestjs/core";
import { FileInterceptor, type NestExpressApplication } from "@nestjs/platform-express";
import { PARSER_LIMIT, type StartApp } from "./suite/app.js";
import { runBehaviourSuite } from "./suite/behaviour.js";
import { expressMiddleware } from "./suite/express-app.js";
import { logger, nestModule, nestTests } from "./suite/nest-app.js";

const start: StartApp = async (script) => {
  const platform = { uploadInterceptors: [FileInterceptor("file")], uploaded: async ({ file }) => String(file.buffer) };
  const app = await NestFactory.create<NestExpressApplication>(nestModule(script, platform), { logger });
  app.use(expressMiddleware);
  app.useBodyParser("json", { limit: PARSER_LIMIT }).useBodyParser("text");
  return { server: await app.listen(0, "127.0.0.1"), close: () => app.close() };
};

runBehaviourSuite("NestJS on Express", start, nestTests);
