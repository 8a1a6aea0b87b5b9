import "reflect-metadata";
import { Body, Controller, Headers, type INestApplication, Module, Post, Res } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import type { NestExpressApplication } from "@nestjs/platform-express";
import { FastifyAdapter } from "@nestjs/platform-fastify";
import { Idempotent } from "onceward";
import { type Framework, KEY_HEADER, type Route } from "./route.js";

/** What Express's response and Fastify's reply have in common. */
interface Reply {
  header(name: string, value: string): unknown;
}

let route: Route;

@Controller()
class OrdersController {
  @Post("bare")
  bare(@Body() body: unknown): Promise<unknown> {
    return route.handle(body);
  }

  @Post("onceward")
  @Idempotent
  protected(@Body() body: unknown): Promise<unknown> {
    return route.handle(body);
  }

  @Post("hand-written")
  async handWritten(
    @Headers(KEY_HEADER) key: string,
    @Body() body: unknown,
    @Res({ passthrough: true }) reply: Reply,
  ): Promise<string> {
    const { headers, text } = await route.handleOnce(key, body);
    for (const name in headers) reply.header(name, headers[name]);
    return text;
  }
}

@Module({ controllers: [OrdersController] })
class App {}

async function listen(app: INestApplication, given: Route): ReturnType<Framework> {
  route = given;
  await app.listen(0, "127.0.0.1");
  return app.getHttpServer();
}

export const onExpress: Framework = async (given) => {
  const app = await NestFactory.create<NestExpressApplication>(App, { logger: false });
  app.disable("etag");
  return await listen(app.useBodyParser("json", { limit: "1mb" }), given);
};

export const onFastify: Framework = async (given) =>
  await listen(await NestFactory.create(App, new FastifyAdapter(), { logger: false }), given);
