import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import {
  All,
  applyDecorators,
  Body,
  Catch,
  ClassSerializerInterceptor,
  Controller,
  Get,
  Header,
  HttpCode,
  Module,
  Param,
  ParseIntPipe,
  Post,
  Redirect,
  Req,
  Res,
  ServiceUnavailableException,
  SetMetadata,
  Sse,
  StreamableFile,
  UnauthorizedException,
  UseFilters,
  UseGuards,
  UseInterceptors,
} from "@nestjs/common";
import { Exclude } from "class-transformer";
import { Idempotent, InFlightError, JdbcTransaction, managedClient } from "onceward";
import { from } from "rxjs";
import { finalize, map, raceWith, retry } from "rxjs/operators";
import { lt } from "semver";
import * as assert from "uvu/assert";
import { installedVersion, leaveOut } from "../../harness/versions.js";
import { BRIEF, type Reply, type Script } from "./app.js";
import { assertFresh, assertProblem, assertReplay } from "./client.js";
import type { Stage } from "./stage.js";

interface Platform {
  readonly uploadInterceptors: any[];
  uploaded(request): Promise<string>;
}

const NEST_VERSION = installedVersion("@nestjs/core");

class Declined extends Error {}

@Catch(Declined)
class DeclinedFilter {
  catch(error, host) {
    host.switchToHttp().getResponse().status(402).send({ declined: error.message });
  }
}

class Account {
  id = 1;
  @Exclude() password = "secret";
}

/** What the app has logged as an error or a warning, and how many outer interceptors have not ended. */
const seen = { logs: [] as string[], open: 0 };
const note = (message) => void seen.logs.push(String(message));
export const logger = { log() {}, error: note, warn: note };

export function nestModule(script: Script, platform: Platform) {
  const authenticate = {
    canActivate(context) {
      const request = context.switchToHttp().getRequest();
      request.user = request.headers["x-user"];
      if (!request.user) throw new UnauthorizedException();
      return true;
    },
  };
  const timedOut = () => script.timeOut().then(() => Promise.reject(new ServiceUnavailableException()));
  const timeOut = { intercept: (_context, next) => next.handle().pipe(raceWith(from(timedOut()))) };
  const envelope = {
    intercept(_context, next) {
      seen.open++;
      return next.handle().pipe(
        map((data) => ({ data })),
        finalize(() => seen.open--),
      );
    },
  };
  const needsMetadata = {
    canActivate: (context) => ["above", "below"].every((key) => Reflect.getMetadata(key, context.getHandler())),
  };

  async function answer(response, body) {
    const { status = 201, headers = {}, json, bytes, stream, file }: Reply = await script.handle(body);
    response.status(status);
    for (const [name, value] of Object.entries(headers)) response.header(name, value);
    const content = bytes ?? stream ?? (file && createReadStream(file));
    if (!content) return json;
    return new StreamableFile(content as Buffer);
  }

  @Controller()
  @UseGuards(authenticate)
  class Routes {
    @All(["work", "work/:id"])
    @Idempotent()
    work(@Body() body, @Res({ passthrough: true }) response) {
      return answer(response, body);
    }

    @Idempotent
    @Post("bytes")
    async bytes(@Req() request, @Res({ passthrough: true }) response) {
      return answer(response, (await buffer(request.raw ?? request)).toString("base64"));
    }

    @Post("upload")
    @Idempotent()
    @UseInterceptors(...platform.uploadInterceptors)
    async upload(@Req() request, @Res({ passthrough: true }) response) {
      return answer(response, await platform.uploaded(request));
    }

    @Post("impatient")
    @Idempotent({ waitTimeout: "PT0S" })
    impatient(@Body() body, @Res({ passthrough: true }) response) {
      return answer(response, body);
    }

    @Post("brief")
    @Idempotent({ lease: BRIEF })
    brief(@Body() body, @Res({ passthrough: true }) response) {
      return answer(response, body);
    }

    @Post("timed-outside")
    @Idempotent()
    @UseInterceptors(timeOut)
    timedOutside(@Body() body, @Res({ passthrough: true }) response) {
      return answer(response, body);
    }

    @Post("timed-inside")
    @UseInterceptors(timeOut)
    @Idempotent()
    timedInside(@Body() body, @Res({ passthrough: true }) response) {
      return answer(response, body);
    }

    @Post("accounts/:id")
    @SetMetadata("above", true)
    @HttpCode(202)
    @Idempotent()
    @SetMetadata("below", true)
    @Header("x-static", "1")
    @UseGuards(needsMetadata)
    @UseFilters(DeclinedFilter)
    @UseInterceptors(envelope, ClassSerializerInterceptor)
    async account(@Param("id", ParseIntPipe) id: number) {
      await script.handle(id);
      if (id === 0) throw new Declined("no funds");
      return new Account();
    }

    @Post("retried")
    @Idempotent()
    @UseInterceptors({ intercept: (_context, next) => next.handle().pipe(retry(1)) })
    async retried() {
      return (await script.handle({})).json;
    }

    // Wrapped, as the build refuses an @Sse that it can see.
    @Get("events")
    @applyDecorators(Sse("events"))
    @Idempotent()
    events() {
      return from(script.handle({}));
    }

    @Post("own")
    @Idempotent()
    async own(@Res() response) {
      response.status(202).send((await script.handle({})).json);
    }

    @Post("redirect")
    @Redirect("/elsewhere", 303)
    @Idempotent()
    async redirect() {
      await script.handle({});
    }

    @Post("observable")
    @Idempotent()
    observable() {
      return from(script.handle({})).pipe(map(({ json }) => json));
    }

    @Post("transaction")
    @Idempotent()
    @JdbcTransaction()
    async transaction() {
      const { rows } = await managedClient().get().query("select txid_current()::text as id");
      return rows[0];
    }
  }

  @Module({ controllers: [Routes] })
  class App {}
  return App;
}

export function nestTests(test, stage: Stage) {
  async function twice(path: string, status: number) {
    seen.logs = [];
    const client = stage.newClient();
    const first = await client.send({ path });
    assertFresh(first, status);
    const replay = await client.send({ path });
    assertReplay(replay, first);
    assertProblem(await client.send({ path, body: "{}" }), 422, "key-reused");
    assert.equal(seen, { logs: [], open: 0 });
    return replay;
  }

  test("what is stored has been through the serializer and the outer interceptors, once", async () => {
    const { text, headers } = await twice("/accounts/1", 202);
    assert.equal([text, headers["x-static"], stage.runs], ['{"data":{"id":1}}', "1", 1]);
  });

  test("the answers of exception filters and pipes are stored", async () => {
    assert.is((await twice("/accounts/0", 402)).text, '{"declined":"no funds"}');
    assert.match((await twice("/accounts/x", 400)).text, "numeric string");
    assert.is(stage.runs, 1);
  });

  test("@Res(), @Redirect(), observables and @JdbcTransaction work", async () => {
    assert.is((await twice("/own", 202)).text, '{"run":1,"body":{}}');
    assert.is((await twice("/redirect", 303)).headers.location, "/elsewhere");
    assert.is((await twice("/observable", 201)).text, '{"run":3,"body":{}}');
    assert.match((await twice("/transaction", 201)).text, /^\{"id":"\d+"\}$/);
  });

  test("a success after an outer interceptor's retry is recorded", async () => {
    if (lt(NEST_VERSION, "10.4.0")) {
      return leaveOut("an interceptor's retry", "this Nest does not run a handler again for it");
    }
    stage.behaviour = () => (stage.runs === 1 ? Promise.reject(new InFlightError("", 1)) : { json: [stage.runs] });
    assert.is((await twice("/retried", 201)).text, "[2]");
  });

  test("@Sse is refused, and its handler does not run", async () => {
    const { text } = await stage.client.send({ method: "GET", path: "/events", body: null });
    // Before Nest 12 the error may be sent as an event, and not logged.
    assert.match(seen.logs.join() + (lt(NEST_VERSION, "12.0.0") ? text : ""), "Routes.events has @Sse");
    assert.is(stage.runs, 0);
  });

  test("an observable's value is recorded although the client has hung up", async () => {
    await stage.hangUp({ path: "/observable" });
    const { status, text } = await stage.client.send({ path: "/observable" });
    assert.equal([status, text, stage.runs], [201, '{"run":1,"body":{}}', 1]);
  });
}
