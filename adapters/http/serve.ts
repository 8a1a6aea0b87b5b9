import { type Content, toBuffer } from "../../runtime/codecs/content.js";
import { admit, type Environment, environmentOrUndefined } from "../../runtime/lifecycle/active.js";
import { timedRequest } from "../../runtime/operations/idempotent.js";
import type { EndpointPlan } from "../../runtime/plan/plan.js";
import { identify } from "../../runtime/records/identity.js";
import { Lease } from "../../runtime/records/lease.js";
import { RELEASED } from "../../runtime/records/store.js";
import { conclude } from "./conclude.js";
import type { Exchange } from "./exchange.js";
import { fingerprint } from "./fingerprint.js";
import { HandlerRun } from "./handler-run.js";
import { REPLAYED_HEADER } from "./headers.js";
import { readKey } from "./key.js";
import type { HttpSettings } from "./options.js";
import { problem, problemFor, Refusal } from "./problems.js";
import { callerOf, overridingTenant, tenantOf } from "./sender.js";
import { type StoredResponse, StoredResponseCodec } from "./stored-response.js";

/** Decides one request. Gives the replay or refusal to send, or undefined where the handler ran. */
export async function serve(plan: EndpointPlan, exchange: Exchange): Promise<StoredResponse | undefined> {
  const outer = HandlerRun.of(exchange.request);
  // One key has one record, so the first check that a request meets is the one that counts.
  if (outer) return void (await exchange.proceed(outer));
  try {
    return await admit(environmentOrUndefined(), (environment) => serveIn(environment, plan, exchange));
  } catch (thrown) {
    const refusal = problemFor(thrown);
    if (!refusal) throw thrown;
    return refusal;
  }
}

async function serveIn(
  environment: Environment,
  plan: EndpointPlan,
  exchange: Exchange,
): Promise<StoredResponse | undefined> {
  const { engine, settings } = environment;
  const http = settings.http as HttpSettings;
  const given = exchange.header(http.lowerCaseHeader);
  if (given === undefined) {
    if (http.required) throw new Refusal("key-missing", `This request needs the ${http.header} header.`);
    const tenant = overridingTenant(settings, tenantOf(settings, exchange.request));
    return void (await exchange.proceed(new HandlerRun(exchange.request, tenant)));
  }

  const key = readKey(http.header, given);
  const caller = callerOf(http, exchange.request);
  const identity = identify("http", caller, tenantOf(settings, exchange.request), plan.scope, key);
  const request = timedRequest(environment, plan, identity, await fingerprint(exchange, http.maxBodyBytes));

  const lease = await engine.lease(request);
  if (!(lease instanceof Lease)) return engine.replay(request, lease, decodeReplay);
  if (exchange.isSpoiled) {
    await lease.settle(RELEASED);
    return problem("body-incomplete");
  }

  const run = new HandlerRun(exchange.request, overridingTenant(settings, identity.tenant), lease);
  const answer = await exchange.capture(run, { bytes: settings.maxResultBytes, time: request.lease });
  await conclude(environment, lease, run, answer);
  return undefined;
}

function decodeReplay(content: Content): StoredResponse {
  const response = StoredResponseCodec.decode(toBuffer(content));
  response.headers[REPLAYED_HEADER] = "true";
  return response;
}
